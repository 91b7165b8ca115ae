// Which preset is in force: on its button, and in the accordion's header.
// Only Python knows whether a job can be calibrated, and it says so under the result.
(function () {
    "use strict";

    const STYLE = `
        .nc-status { margin-left: auto; padding: 0 0.75em; align-self: center; font-weight: normal; }
        .label-wrap:has(input:not(:checked)) .nc-status { opacity: 0.55; }
        .gradio-container div.nc-presets { gap: 0.5em !important; margin: 0.4em 0 0.8em; }
        .gradio-container .nc-presets button { flex: 0 1 auto; width: auto; border-radius: var(--radius-lg) !important; }
        .gradio-container .nc-presets button[aria-pressed="true"] {
            background: var(--button-primary-background-fill);
            border-color: var(--button-primary-border-color);
            color: var(--button-primary-text-color);
        }`;

    function presetInForce(accordion, presets) {
        const value = (key) => accordion.querySelector(`#${accordion.id}_${key} :is([type=number], :checked)`)?.value;
        const matches = (preset) => Object.entries(preset).every(([key, wanted]) => value(key) == wanted);
        return Object.keys(presets).find((name) => matches(presets[name]));
    }

    // A slider's box takes any number. The job then fails, and some hosts do not show why.
    function badNumber(accordion) {
        for (const box of accordion.querySelectorAll("input[type=number]")) {
            const { rangeUnderflow, rangeOverflow, stepMismatch } = box.validity;
            const whole = box.step === "1";
            if (rangeUnderflow || rangeOverflow || (whole && stepMismatch)) {
                const label = box.parentElement.querySelector("label span").textContent.trim();
                return `${label} must be a ${whole ? "whole " : ""}number from ${box.min} to ${box.max}`;
            }
        }
    }

    function attach(accordion) {
        const { presets, missing } = accordion.querySelector("[data-presets]").dataset;
        const header = accordion.querySelector(".label-wrap");
        const status = Object.assign(document.createElement("small"), { id: `${accordion.id}_status` });
        status.className = "nc-status";
        header.insertBefore(status, header.lastElementChild);

        function refresh() {
            const preset = presetInForce(accordion, JSON.parse(presets));
            status.textContent = missing ? "not available" : badNumber(accordion) ?? preset ?? "Custom";
            for (const button of accordion.querySelectorAll(".nc-presets button")) {
                button.setAttribute("aria-pressed", button.textContent.trim() === preset);
            }
        }
        refresh();
        document.addEventListener("nc-change", () => setTimeout(refresh));
        accordion.addEventListener("input", () => setTimeout(refresh));
    }

    onUiLoaded(() => {
        document.head.append(Object.assign(document.createElement("style"), { textContent: STYLE }));
        for (const row of gradioApp().querySelectorAll(".nc-presets")) {
            attach(gradioApp().getElementById(row.id.replace(/_presets$/, "")));
        }
    });
})();
