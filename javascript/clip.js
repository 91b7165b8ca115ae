// Calibrated Video in the page: the size that will come out, and a player for the result.
(function () {
    "use strict";

    const find = (selector) => gradioApp().querySelector(selector);
    const number = (id) => Number(find(`#${id} input[type=number]`).value);

    // The same rule as `result_size` in Python, so that moving a slider asks nothing of the server.
    function showSize() {
        const line = find("#img2img_calibrated_video_about [data-aspect]");
        if (!line) return;
        const [area, aspect] = [number("img2img_width") * number("img2img_height"), Number(line.dataset.aspect)];
        const [width, height] = [area * aspect, area / aspect].map((square) => 2 * Math.round(Math.sqrt(square) / 2));
        const text = `The result will be ${width}×${height}. Width and Height above change that.`;
        if (line.textContent !== text) line.textContent = text;
    }

    function showResult(player) {
        const info = find("#generation_info_img2img textarea")?.value || "{}";
        const path = JSON.parse(info).extra_generation_params?.calibrated_video_path ?? "";
        if (path === player.dataset.path) return;
        player.dataset.path = path;
        player.style.display = path ? "block" : "none";
        if (path) player.src = `file=${encodeURIComponent(path)}?${Date.now()}`;
        else player.pause();
    }

    onUiLoaded(() => {
        const player = Object.assign(document.createElement("video"), { controls: true, loop: true });
        player.id = "img2img_calibrated_video_player";
        player.style.cssText = "display: none; width: 100%; max-height: 60vh; margin-bottom: 0.5em";
        find("#img2img_gallery_container")?.before(player);
        document.addEventListener("input", () => setTimeout(showSize));
        onAfterUiUpdate(() => {
            showSize();
            showResult(player);
        });
    });
})();
