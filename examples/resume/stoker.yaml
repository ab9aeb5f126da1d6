name: resume
package: .
launcher: torch
replicas: 2
run: python train.py --steps 200
retries: 3
hang_timeout: 10m
