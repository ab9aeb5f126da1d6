# stoker run examples/ray/stoker.yaml: launches Ray, runs the job in it, and stops Ray again.
name: pi
package: .
run: python3 pi.py
framework:
  type: ray
  replicas: 2
  resources: {cpu: 1}
