"""The manual's real job: GPT-2's checkpoint, with Conv1D weights transposed, in bfloat16."""

import os
import re
import subprocess
from pathlib import Path

import torch
from command import RESTRIDE
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from safetensors.torch import load_file


def test_distilgpt2_is_converted_as_pytorch_would():
    Path("distilgpt2").mkdir()
    path = Path("distilgpt2/model.safetensors")
    path.symlink_to(hf_hub_download("distilbert/distilgpt2", path.name))
    manual = (Path(__file__).parents[3] / "docs/command.md").read_text()
    (job,) = re.findall(r"^restride convert distilgpt2.*?^(?=```)", manual, re.M | re.S)
    paths = f"{Path(RESTRIDE).parent}:{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", job], check=True, env=os.environ | {"PATH": paths})

    given, got = load_file(path), load_file("linear.safetensors")
    conv1d = {name for name in given if re.search(r"\.c_(attn|proj|fc)\.weight$", name)}
    assert len(conv1d) == 24 and got.keys() == given.keys()
    for name, tensor in given.items():
        wanted = (tensor.T if name in conv1d else tensor).to(torch.bfloat16)
        assert got[name].dtype == torch.bfloat16 and torch.equal(got[name], wanted), name
    assert safe_open("linear.safetensors", "pt").metadata() == {"format": "pt"}
