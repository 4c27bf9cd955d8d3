// Gives every listing a button that copies its whole program with its helpers, not only the excerpt,
// and one that copies the lines of Cargo.toml that the program needs.
"use strict";

(() => {
  /**
   * @param {string} label
   * @param {HTMLElement} code The element that holds what to copy.
   * @returns {HTMLElement}
   */
  function copyButton(label, code) {
    const button = document.createElement("button");
    Object.assign(button, { type: "button", className: "copy-program", textContent: label });
    button.setAttribute("aria-live", "polite");
    button.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(`${code.textContent.trimEnd()}\n`);
        button.textContent = "Copied";
      } catch {
        // The browser refuses the clipboard, as it does over plain HTTP.
        code.closest("details")?.setAttribute("open", "");
        code.scrollIntoView({ block: "nearest" });
        getSelection().selectAllChildren(code);
        button.textContent = "Selected: now copy";
      }
      setTimeout(() => (button.textContent = label), 2000);
    });
    return button;
  }

  for (const listing of document.querySelectorAll("figure[data-program]")) {
    const code = document.querySelector(`[data-whole="${listing.dataset.program}"] pre > code`);
    listing.querySelector(".run").after(copyButton("Copy program", code));
    const lines = listing.querySelector(".dependencies pre");
    lines?.after(copyButton("Copy lines", lines));
  }
})();
