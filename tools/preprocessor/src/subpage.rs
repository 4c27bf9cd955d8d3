//! A subpage says which chapter it is in, since a phone shows no sidebar.

use mdbook_preprocessor::book::{Book, BookItem};

use crate::markup::escape;

/// Names the chapter above the heading of each of its subpages, and in that page's tab.
pub fn name_chapters(book: &mut Book, title: &str) {
    book.for_each_chapter_mut(|chapter| {
        let Some(path) = &chapter.path else { return };
        let address = path.to_string_lossy().replace('\\', "/");
        let name = chapter.name.replace('`', "");
        for item in &mut chapter.sub_items {
            let BookItem::Chapter(page) = item else {
                continue;
            };
            let up = "../".repeat(page.path.iter().flatten().skip(1).count());
            // mdBook's own preprocessor runs next, and takes the title.
            page.content = format!(
                "{{{{#title {} - {name} - {title}}}}}\n\n\
                 <p class=\"in-chapter\"><a href=\"{up}{address}\">{}</a></p>\n\n{}",
                page.name.replace('`', ""),
                escape(&name),
                page.content
            );
        }
    });
}
