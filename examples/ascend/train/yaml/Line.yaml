# A model in the layout of Ascend's benchmark. It computes on the CPU, so declared NPUs are enough to try it.
tensorflow_config:
    epoches: 200
    lr: 0.10
    docker_image: python:3.12-slim
    mpirun_ip: npu1:2,npu2:2
    device_group_1p: 0
    device_group_2p: 0 1
    device_group_4p: 0 1 2 3
