name: ddp
package: .
launcher: torch
replicas: 2
run: python train.py # or: torchrun train.py
