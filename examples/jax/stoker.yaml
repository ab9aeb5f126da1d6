name: jax
package: .
launcher: jax
replicas: 2
run: python train.py
