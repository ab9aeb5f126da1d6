name: tune
package: .
run: [python3, train.py, --lr, "{lr}", --momentum, "{momentum}"]
resources: {cpu: 0.25}
sweep:
  parameters:
    lr: {min: 1e-4, max: 1, scale: log}
    momentum: [0, 0.5, 0.9]
  trials: 12
  parallel: 6
  minimize: loss
  halving: {first_step: 5, factor: 3}
