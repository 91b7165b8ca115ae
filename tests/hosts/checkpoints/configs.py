"""The description that A1111 needs beside a checkpoint whose shapes are not the usual ones."""


def part(target, **params):
    return {"target": target, "params": params}


def _autoencoder(target):
    shape = {"ch": 128, "ch_mult": [1, 2, 4, 4], "num_res_blocks": 2, "attn_resolutions": [], "resolution": 256}
    shape |= {"in_channels": 3, "out_ch": 3, "z_channels": 4, "double_z": True}
    return part(target, embed_dim=4, ddconfig=shape, lossconfig=part("torch.nn.Identity"))


def _unet(package, channels, context, **more):
    shape = {"model_channels": 320, "channel_mult": [1], "num_res_blocks": 1, "attention_resolutions": [1]}
    shape |= {"num_heads": 8, "use_spatial_transformer": True, "context_dim": context, "legacy": False}
    target = f"{package}.modules.diffusionmodules.openaimodel.UNetModel"
    return part(target, in_channels=channels, out_channels=4, use_checkpoint=False, **shape, **more)


def sd1(channels=4, parameterization="eps"):
    inpainting = {"conditioning_key": "hybrid", "finetune_keys": None}
    return part(
        f"ldm.models.diffusion.ddpm.Latent{'Inpaint' if channels == 9 else ''}Diffusion",
        **(inpainting if channels == 9 else {"conditioning_key": "crossattn"}),
        parameterization=parameterization,
        timesteps=1000,
        linear_start=0.00085,
        linear_end=0.012,
        channels=4,
        scale_factor=0.18215,
        cond_stage_key="txt",
        use_ema=False,
        unet_config=_unet("ldm", channels, 768, image_size=32),
        first_stage_config=_autoencoder("ldm.models.autoencoder.AutoencoderKL"),
        cond_stage_config=part("ldm.modules.encoders.modules.FrozenCLIPEmbedder"),
    )


def sdxl(context, vector, numbers, with_clip):
    """SDXL's conditioning: one or two text encoders, a pooled vector, and `numbers` such as the picture's size."""

    def embedder(name, key, **params):
        return {"input_key": key, **part(f"sgm.modules.encoders.modules.{name}", **params)}

    text = {"arch": "ViT-B-32", "version": None, "layer": "penultimate", "always_return_pooled": True, "legacy": False}
    embedders = [embedder("FrozenCLIPEmbedder", "txt", layer="hidden", layer_idx=11)] if with_clip else []
    embedders += [embedder("FrozenOpenCLIPEmbedder2", "txt", **text)]
    embedders += [embedder("ConcatTimestepEmbedderND", key, outdim=256) for key in numbers]
    sgm = "sgm.modules.diffusionmodules"
    return part(
        "sgm.models.diffusion.DiffusionEngine",
        scale_factor=0.13025,
        denoiser_config=part(
            f"{sgm}.denoiser.DiscreteDenoiser",
            num_idx=1000,
            weighting_config=part(f"{sgm}.denoiser_weighting.EpsWeighting"),
            scaling_config=part(f"{sgm}.denoiser_scaling.EpsScaling"),
            discretization_config=part(f"{sgm}.discretizer.LegacyDDPMDiscretization"),
        ),
        network_config=_unet("sgm", 4, context, num_classes="sequential", adm_in_channels=vector),
        conditioner_config=part("sgm.modules.GeneralConditioner", emb_models=embedders),
        first_stage_config=_autoencoder("sgm.models.autoencoder.AutoencoderKLInferenceWrapper"),
    )
