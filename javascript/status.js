// A forecast in each accordion's header: what the feature will cost, or why it will do nothing.
// Python decides at run time, and says what happened under the result.
(function () {
    "use strict";

    const TWO_CALLS_A_STEP = /^(Heun|DPM2|DPM\+\+ SDE|DPM\+\+ 2S|Flux Realistic|Restart)/i;

    const find = (selector) => gradioApp().querySelector(selector);
    const number = (id) => Number(find(`#${id} input[type=number]`)?.value);
    const ticked = (id) => Boolean(find(`#${id} input[type=checkbox]`)?.checked);
    const shown = (id) => find(`#${id}`)?.style.display === "block";
    const sampler = (id) => find(`#${id} input`)?.value ?? "";

    function cost(extraCalls, steps, samplerName) {
        if (extraCalls === 0) return "no extra model calls";
        const calls = `+${extraCalls} model call${extraCalls === 1 ? "" : "s"}`;
        const percent = Math.round((100 * extraCalls) / steps / (TWO_CALLS_A_STEP.test(samplerName) ? 2 : 1));
        return Number.isFinite(percent) ? `${calls}, about ${Math.max(percent, 1)}%` : calls;
    }

    function calibration(tab, steps, samplerName) {
        const [iterations, cutoff, hold] = ["iterations", "cutoff", "hold"].map((key) =>
            number(`${tab}_noise_calibration_${key}`),
        );
        if (number(`${tab}_denoising_strength`) === 0) return "denoising strength is 0";
        if (cutoff === 0 || (iterations === 0 && hold * steps < 1)) return "nothing to correct";
        return cost(iterations, steps, samplerName);
    }

    function img2imgCalibration() {
        const inpainting = ["inpaint", "inpaint_sketch", "inpaint_upload"].some((name) => shown(`img2img_${name}_tab`));
        const maskedContent = find("#img2img_inpainting_fill input:checked")?.value ?? "original";
        if (inpainting && maskedContent !== "original") return 'masked content is not "original"';
        if (ticked("img2img-ad-enable")) {
            if (ticked("img2img-ad-freeinit-enable")) return "FreeInit is on";
            if (!shown("img2img_batch_tab")) return "with AnimateDiff, needs the Batch tab";
        }
        const steps = number("img2img_steps");
        const strength = Math.min(number("img2img_denoising_strength"), 0.999);
        const stepsRun = opts.img2img_fix_steps ? steps : Math.floor(strength * steps) + 1;
        return calibration("img2img", stepsRun, sampler("img2img_sampling"));
    }

    function hiresCalibration() {
        if (!ticked("txt2img_hr-checkbox")) return "Hires fix is off";
        const own = sampler("hr_sampler");
        const samplerName = own && own !== "Use same sampler" ? own : sampler("txt2img_sampling");
        return calibration("txt2img", number("txt2img_hires_steps") || number("txt2img_steps"), samplerName);
    }

    function freqPrior() {
        if (!ticked("txt2img-ad-enable")) return "needs AnimateDiff";
        if (ticked("txt2img-ad-freeinit-enable")) return "FreeInit is on";
        if (number("txt2img_freqprior_cos_theta") === 0) return "draft weight is 0";
        const calls = number("txt2img_freqprior_passes") * number("txt2img_freqprior_search_steps");
        return cost(calls, number("txt2img_steps"), sampler("txt2img_sampling"));
    }

    // A slider's box takes any number. The job then fails, and some hosts do not show why.
    function badNumber(id) {
        for (const box of find(`#${id}`).querySelectorAll("input[type=number]")) {
            const { rangeUnderflow, rangeOverflow, stepMismatch } = box.validity;
            const whole = box.step === "1";
            if (rangeUnderflow || rangeOverflow || (whole && stepMismatch)) {
                const key = box.closest(`[id^=${id}_]`).id.slice(id.length + 1);
                return `${key} must be a ${whole ? "whole " : ""}number from ${box.min} to ${box.max}`;
            }
        }
    }

    function attach(id, forecast) {
        const header = find(`#${id} > .label-wrap`);
        if (!header) return;
        const status = document.createElement("small");
        status.id = `${id}_status`;
        status.style.cssText = "margin-left: auto; padding: 0 0.75em; align-self: center; font-weight: normal";
        header.insertBefore(status, header.lastElementChild);
        // Pasting sets controls without any DOM event, so we look at them now and then.
        setInterval(() => {
            const text = badNumber(id) ?? forecast();
            if (status.textContent !== text) status.textContent = text;
            status.style.opacity = ticked(`${id}-checkbox`) ? 1 : 0.55;
        }, 250);
    }

    onUiLoaded(() => {
        attach("img2img_noise_calibration", img2imgCalibration);
        attach("txt2img_noise_calibration", hiresCalibration);
        attach("txt2img_freqprior", freqPrior);
    });
})();
