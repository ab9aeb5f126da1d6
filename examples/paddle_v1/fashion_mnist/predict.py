"""Classifies ten test images from ordinary Python: predict.py PASS_FOLDER [NET]."""

import itertools
import sys
from pathlib import Path

from fashion_provider import PIXELS, read
from paddle.trainer.config_parser import parse_config
from paddle.trainer.PyDataProvider2 import dense_vector
from py_paddle import DataProviderConverter, swig_paddle

net = sys.argv[2] if len(sys.argv) > 2 else "tutorial"
swig_paddle.initPaddle("--use_gpu=0")
config = parse_config(Path(__file__).with_name("trainer_config.py"), f"is_predict=1,net={net}")
machine = swig_paddle.GradientMachine.createFromConfigProto(config.model_config)
machine.loadParameters(sys.argv[1])

samples = list(itertools.islice(read("t10k"), 10))
converter = DataProviderConverter([dense_vector(PIXELS)])
best, chances = machine.forwardTest(converter([[image] for image, _ in samples]))
for (_, label), guess, row in zip(samples, best["id"], chances["value"], strict=True):
    print(f"class {label}, taken for {guess} with chance {row[guess]:.2f}")
