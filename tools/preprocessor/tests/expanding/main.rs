//! What the preprocessor makes of pages and projects.

mod charts;
mod manual;
mod pages;
mod projects;
mod reference;
mod takeaway;
