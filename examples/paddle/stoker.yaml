name: fleet
package: .
launcher: paddle
replicas: 2
run: python collective.py
