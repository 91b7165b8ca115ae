"""Random weights, under the names and in the shapes that the hosts load."""

import math

import torch


class Weights:
    """A state dict that is filled in layer by layer. No layer is zero, so every input reaches the output."""

    def __init__(self, seed):
        self.tensors, self.generator = {}, torch.Generator().manual_seed(seed)

    def random(self, name, *shape, std=0.02, mean=0.0):
        self.tensors[name] = (mean + std * torch.randn(shape, generator=self.generator)).half()

    def layer(self, name, outputs, inputs, *kernel, bias=True, gain=0.7):
        self.random(f"{name}.weight", outputs, inputs, *kernel, std=gain / math.sqrt(inputs * math.prod(kernel)))
        if bias:
            self.random(f"{name}.bias", outputs)

    def norm(self, name, width):
        self.random(f"{name}.weight", width, mean=1)
        self.random(f"{name}.bias", width, mean=0.1)  # prompt emphasis divides by the text encoder's mean output

    def attention(self, name, width, context):
        for part, inputs in (("q", width), ("k", context), ("v", context)):
            self.layer(f"{name}.to_{part}", width, inputs, bias=False)
        self.layer(f"{name}.to_out.0", width, width)

    def feed_forward(self, name, width):
        self.layer(f"{name}.net.0.proj", 8 * width, width)
        self.layer(f"{name}.net.2", width, 4 * width)


def clip(w, root):
    root, width = f"{root}.transformer.text_model", 768
    w.random(f"{root}.embeddings.token_embedding.weight", 49408, width, std=1)
    w.random(f"{root}.embeddings.position_embedding.weight", 77, width)
    w.norm(f"{root}.final_layer_norm", width)
    for layer in (f"{root}.encoder.layers.{i}" for i in range(12)):
        for part in ("q", "k", "v", "out"):
            w.layer(f"{layer}.self_attn.{part}_proj", width, width)
        w.layer(f"{layer}.mlp.fc1", 4 * width, width)
        w.layer(f"{layer}.mlp.fc2", width, 4 * width)
        w.norm(f"{layer}.layer_norm1", width)
        w.norm(f"{layer}.layer_norm2", width)


def open_clip(w, root, width=512, layers=0):
    """A1111 needs no layers: it fills the missing ones with zeros, which pass their input on."""
    w.random(f"{root}.model.token_embedding.weight", 49408, width, std=1, mean=0.1)
    w.random(f"{root}.model.positional_embedding", 77, width)
    w.random(f"{root}.model.text_projection", width, width)
    w.norm(f"{root}.model.ln_final", width)
    for layer in (f"{root}.model.transformer.resblocks.{i}" for i in range(layers)):
        w.random(f"{layer}.attn.in_proj_weight", 3 * width, width)
        w.random(f"{layer}.attn.in_proj_bias", 3 * width)
        w.layer(f"{layer}.attn.out_proj", width, width)
        w.layer(f"{layer}.mlp.c_fc", 4 * width, width)
        w.layer(f"{layer}.mlp.c_proj", width, 4 * width)
        w.norm(f"{layer}.ln_1", width)
        w.norm(f"{layer}.ln_2", width)


def unet(w, root, multipliers, blocks, channels=4, context=768, vector=None, control=False, depths=None):
    """Stable Diffusion's UNet at its real base width, or with `control` the ControlNet for it.

    `depths` are SDXL's numbers of transformer blocks at each level, and bring its linear projections.
    """
    base = 320
    kernel, depths = ((), depths) if depths else ((1, 1), (1, 1, 1, 0))

    def residual(name, outputs, inputs):
        w.norm(f"{name}.in_layers.0", inputs)
        w.layer(f"{name}.in_layers.2", outputs, inputs, 3, 3)
        w.layer(f"{name}.emb_layers.1", outputs, 4 * base)
        w.norm(f"{name}.out_layers.0", outputs)
        w.layer(f"{name}.out_layers.3", outputs, outputs, 3, 3)
        if outputs != inputs:
            w.layer(f"{name}.skip_connection", outputs, inputs, 1, 1)

    def transformer(name, width, depth=1):
        inners = [f"{name}.transformer_blocks.{index}" for index in range(depth)]
        for part in (f"{name}.norm", *(f"{inner}.norm{number}" for inner in inners for number in (1, 2, 3))):
            w.norm(part, width)
        w.layer(f"{name}.proj_in", width, width, *kernel)
        w.layer(f"{name}.proj_out", width, width, *kernel)
        for inner in inners:
            w.attention(f"{inner}.attn1", width, width)
            w.attention(f"{inner}.attn2", width, context)
            w.feed_forward(f"{inner}.ff", width)

    for name, inputs in (("time_embed", base), ("label_emb.0", vector)):
        if inputs:
            w.layer(f"{root}.{name}.0", 4 * base, inputs)
            w.layer(f"{root}.{name}.2", 4 * base, 4 * base)
    w.layer(f"{root}.input_blocks.0.0", base, channels, 3, 3)
    skips = [base]
    for level, multiplier in enumerate(multipliers):
        width = base * multiplier
        for _ in range(blocks):
            residual(f"{root}.input_blocks.{len(skips)}.0", width, skips[-1])
            if depths[level]:
                transformer(f"{root}.input_blocks.{len(skips)}.1", width, depths[level])
            skips.append(width)
        if level < len(multipliers) - 1:
            w.layer(f"{root}.input_blocks.{len(skips)}.0.op", width, width, 3, 3)
            skips.append(width)
    residual(f"{root}.middle_block.0", width, width)
    transformer(f"{root}.middle_block.1", width)
    residual(f"{root}.middle_block.2", width, width)

    if control:
        hint = [3, 16, 16, 32, 32, 96, 96, 256, base]
        for index in range(8):
            w.layer(f"{root}.input_hint_block.{2 * index}", hint[index + 1], hint[index], 3, 3, gain=2)
        for index, skip in enumerate(skips):
            w.layer(f"{root}.zero_convs.{index}.0", skip, skip, 1, 1)
        w.layer(f"{root}.middle_block_out.0", width, width, 1, 1)
        return

    names = (f"{root}.output_blocks.{index}" for index in range(len(skips)))
    for level in reversed(range(len(multipliers))):
        for _ in range(blocks + 1):
            name, inputs, width = next(names), width + skips.pop(), base * multipliers[level]
            residual(f"{name}.0", width, inputs)
            if depths[level]:
                transformer(f"{name}.1", width, depths[level])
        if level:
            w.layer(f"{name}.{2 if depths[level] else 1}.conv", width, width, 3, 3)
    w.norm(f"{root}.out.0", base)
    w.layer(f"{root}.out.2", 4, base, 3, 3)


def motion_module(w):
    """AnimateDiff's version 3, whose widths the extension fixes."""
    for way, count, widths in (("down", 2, (320, 640, 1280, 1280)), ("up", 3, (1280, 1280, 640, 320))):
        for level, width in enumerate(widths):
            for index in range(count):
                name = f"{way}_blocks.{level}.motion_modules.{index}.temporal_transformer"
                inner = f"{name}.transformer_blocks.0"
                for part in (f"{name}.norm", f"{inner}.norms.0", f"{inner}.norms.1", f"{inner}.ff_norm"):
                    w.norm(part, width)
                w.layer(f"{name}.proj_in", width, width)
                w.layer(f"{name}.proj_out", width, width)
                w.feed_forward(f"{inner}.ff", width)
                for attention in (f"{inner}.attention_blocks.0", f"{inner}.attention_blocks.1"):
                    w.attention(attention, width, width)
                    w.random(f"{attention}.pos_encoder.pe", 1, 32, width)


def lora(w):
    name = "lora_unet_middle_block_1_transformer_blocks_0_attn1_to_v"
    w.layer(f"{name}.lora_down", 4, 320, bias=False, gain=3)
    w.layer(f"{name}.lora_up", 320, 4, bias=False, gain=3)
