//! The Markdown that every benchmark prints.

pub fn print_heading(title: &str, columns: &str) {
    println!("\n## {title}\n\n| {columns} |\n|{}", " --- |".repeat(columns.split('|').count()));
}
