"""A trained VAE, under the names that the hosts load."""

import re
from functools import cache

from diffusers import AutoencoderKL

RENAMED = {
    r"down_blocks\.(\d)\.resnets": r"down.\1.block",
    r"down_blocks\.(\d)\.downsamplers\.0": r"down.\1.downsample",
    r"up_blocks\.(\d)\.resnets": lambda found: f"up.{3 - int(found[1])}.block",
    r"up_blocks\.(\d)\.upsamplers\.0": lambda found: f"up.{3 - int(found[1])}.upsample",
    r"mid_block\.resnets\.(\d)": lambda found: f"mid.block_{int(found[1]) + 1}",
    r"mid_block\.attentions\.0": "mid.attn_1",
    r"to_out\.0": "proj_out",
    r"to_([qkv])": r"\1",
    "group_norm": "norm",
    "conv_shortcut": "nin_shortcut",
    "conv_norm_out": "norm_out",
}


@cache
def weights(model_id):
    trained, tensors = AutoencoderKL.from_pretrained(model_id).state_dict(), {}
    # No variance, so that a picture encodes alike wherever it stands in a batch.
    trained["quant_conv.weight"][4:], trained["quant_conv.bias"][4:] = 0, -30
    for name, tensor in trained.items():
        for pattern, replacement in RENAMED.items():
            name = re.sub(pattern, replacement, name)
        as_convolution = tensor[..., None, None] if tensor.ndim == 2 else tensor
        tensors[f"first_stage_model.{name}"] = as_convolution.half()
    return tensors
