name: linear
package: .
module: trainer.task
resources: {cpu: 0.5, memory: 100M}
