// What the cutoff keeps, drawn in the accordion from the picture that is in the page.
(function () {
    "use strict";

    const PIXELS_PER_LATENT = 8;
    const SHOWN_WIDTH = 320;
    const NO_PICTURE = {
        img2img: "Load a picture to see what stays.",
        txt2img: "Generate a picture to see what Hires. fix keeps of it.",
    };

    const find = (selector) => gradioApp().querySelector(selector);
    const number = (id) => Number(find(`#${id} input[type=number]`)?.value);
    const visible = (element) => Boolean(element?.offsetParent);

    function input(tab) {
        const places = gradioApp().querySelectorAll(tab === "img2img" ? "#mode_img2img > .tabitem" : "#txt2img_gallery");
        const pictures = [...places].find(visible)?.querySelectorAll("img") ?? [];
        return [...pictures].find((picture) => picture.naturalWidth);
    }

    function resultWidth(tab, picture) {
        if (tab === "txt2img") return number("txt2img_hr_resize_x") || number("txt2img_width") * number("txt2img_hr_scale");
        return visible(find("#img2img_scale")) ? picture.naturalWidth * number("img2img_scale") : number("img2img_width");
    }

    function paint(canvas, from, width, aspect) {
        Object.assign(canvas, { width, height: Math.max(Math.round(width / aspect), 1) });
        const context = Object.assign(canvas.getContext("2d"), { imageSmoothingQuality: "high" });
        context.drawImage(from, 0, 0, canvas.width, canvas.height);
        return canvas;
    }

    function attach(tab) {
        const id = `${tab}_noise_calibration`;
        const figure = find(`#${id} .nc-preview`);
        if (!figure) return;
        const [canvas, caption] = figure.children;
        const help = caption.textContent;
        const box = find(`#${id}_preview input`);
        figure.style.margin = "0 0 0.5em";

        function refresh() {
            figure.hidden = !box.checked;
            if (figure.hidden) return;
            const picture = input(tab);
            const text = picture ? help : NO_PICTURE[tab];
            if (caption.textContent !== text) caption.textContent = text; // or the page would count as updated again
            canvas.style.display = picture ? "block" : "none";
            if (!picture) return;
            const aspect = picture.naturalWidth / picture.naturalHeight;
            const points = (resultWidth(tab, picture) / PIXELS_PER_LATENT) * number(`${id}_cutoff`);
            const kept = paint(document.createElement("canvas"), picture, Math.round(points) || 1, aspect);
            paint(canvas, kept, Math.round(SHOWN_WIDTH * Math.min(aspect, 1)), aspect);
        }
        for (const event of ["nc-change", "input", "load", "click"]) {
            document.addEventListener(event, () => setTimeout(refresh), true);
        }
        onAfterUiUpdate(refresh);
    }

    onUiLoaded(() => Object.keys(NO_PICTURE).forEach(attach));
})();
