// Lets the keyboard reach the text, whatever scrolls sideways, and the sidebar's switches.
// Runs after the scripts that add code blocks.
"use strict";

(() => {
  /** @param {Element} box */
  const scrollsSideways = (box) => box.scrollWidth > box.clientWidth;

  function setUpSkipLink() {
    const link = document.querySelector(".skip-link");
    const main = document.querySelector("main");
    link.removeAttribute("tabindex");
    document.body.prepend(link);
    link.addEventListener("click", (event) => {
      // The 404 page has a <base>, which would send the link to the front page.
      event.preventDefault();
      main.tabIndex = -1;
      main.focus();
    });
    // Left focusable, it would take the focus from every click in the text.
    main.addEventListener("blur", () => main.removeAttribute("tabindex"));
  }

  /** A box is a stop for Tab only while it has something to scroll to. */
  function setUpScrolling() {
    const boxes = document.querySelectorAll("main :is(pre > code, .output pre, .table-wrapper)");
    /** @param {Element[]} changed */
    const update = (changed) => {
      const wide = new Set(changed.filter(scrollsSideways));
      for (const box of changed) {
        if (wide.has(box)) box.setAttribute("tabindex", "0");
        else box.removeAttribute("tabindex");
      }
    };
    const observer = new ResizeObserver((entries) => update(entries.map((entry) => entry.target)));
    document.fonts.addEventListener("loadingdone", () => update([...boxes]));
    for (const box of boxes) observer.observe(box);
  }

  /** mdBook turns the page on the arrow keys, which is wrong once the reader is in a block. */
  function keepArrowsInBlocks() {
    let isInBlock = false;
    // A click on code moves no focus.
    for (const type of ["pointerdown", "focusin"]) {
      document.addEventListener(type, ({ target }) => {
        isInBlock = target.closest?.("main :is(figure, pre, .table-wrapper)");
      });
    }
    document.documentElement.addEventListener("keydown", (event) => {
      if (isInBlock && ["ArrowLeft", "ArrowRight"].includes(event.key)) event.stopPropagation();
    });
  }

  /** @param {HTMLElement} control Something that mdBook gave only a click handler. */
  function makeButton(control) {
    control.setAttribute("role", "button");
    control.tabIndex = 0;
    control.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      control.click();
    });
  }

  function setUpSidebar() {
    makeButton(document.getElementById("mdbook-sidebar-toggle"));
    for (const toggle of document.querySelectorAll(".chapter-fold-toggle")) {
      const item = toggle.closest("li");
      const announce = () => toggle.setAttribute("aria-expanded", item.classList.contains("expanded"));
      makeButton(toggle);
      toggle.setAttribute("aria-label", `Inside ${toggle.previousElementSibling.textContent}`);
      new MutationObserver(announce).observe(item, { attributeFilter: ["class"] });
      announce();
    }
  }

  setUpSkipLink();
  setUpScrolling();
  keepArrowsInBlocks();
  // mdBook adds the page's own headings to the sidebar on this event.
  document.addEventListener("DOMContentLoaded", setUpSidebar);
})();
