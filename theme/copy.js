// Gives every listing a button that copies its whole program, not only the excerpt,
// and one that shows the lines of Cargo.toml that the program needs.
"use strict";
/* global path_to_root */

(() => {
  /**
   * @param {string} tag
   * @param {object} properties
   * @param {...(Node | string)} children
   * @returns {HTMLElement}
   */
  function element(tag, properties, ...children) {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  }

  /**
   * @param {string} label
   * @param {HTMLElement} code The element that holds what to copy.
   * @returns {HTMLElement}
   */
  function copyButton(label, code) {
    const button = element("button", { type: "button", className: "copy-program" }, label);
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

  /**
   * @param {string} lines
   * @param {string | undefined} source The name of the book's archive, if the lines lead into it.
   * @returns {HTMLElement}
   */
  function dependencyPanel(lines, source) {
    const code = (/** @type {string} */ text) => element("code", {}, text);
    const link = (/** @type {string} */ file, /** @type {string} */ text) =>
      element("a", { href: path_to_root + file }, text);
    const paragraph = (/** @type {(Node | string)[]} */ ...parts) => element("p", {}, ...parts);

    const block = element("pre", {}, lines);
    const panel = element(
      "div",
      { className: "dependencies" },
      paragraph(
        ...["In a project from ", code("cargo new"), ", paste the program over ", code("src/main.rs")],
        ...[", and these lines under ", code("[dependencies]"), " in ", code("Cargo.toml"), "."],
        ...[" Compiling libuv needs ", link("setup.html", "a C compiler and libclang"), "."],
      ),
      block,
    );
    if (source) {
      panel.append(
        paragraph(
          ...["A ", code("path"), " leads into ", link(`${source}.zip`, "the book's source"), "."],
          ...[" Unpack that so that ", code(source), ", the folder that holds ", code("listings")],
          ", is next to your project's folder.",
        ),
      );
    }
    panel.append(copyButton("Copy lines", block));
    return panel;
  }

  /**
   * @param {HTMLElement} listing
   * @returns {HTMLElement}
   */
  function dependencyButton(listing) {
    const button = element("button", { type: "button", className: "copy-program" }, "Dependencies");
    button.setAttribute("aria-expanded", "false");
    button.addEventListener("click", () => {
      const open = listing.querySelector(".dependencies");
      const { dependencies, source } = listing.dataset;
      if (open) open.remove();
      else listing.querySelector("figcaption").after(dependencyPanel(dependencies, source));
      button.setAttribute("aria-expanded", String(!open));
    });
    return button;
  }

  for (const listing of document.querySelectorAll("figure[data-program]")) {
    const code = document.querySelector(`[data-whole="${listing.dataset.program}"] pre > code`);
    const buttons = element("span", { className: "take-away" }, copyButton("Copy program", code));
    if (listing.dataset.dependencies) buttons.append(dependencyButton(listing));
    listing.querySelector("figcaption").append(buttons);
  }
})();
