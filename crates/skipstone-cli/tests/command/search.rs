//! Searching without reading, and taking rows by address.

use crate::support::{Folder, stdout};

#[test]
fn search_lists_certain_and_doubtful_runs() {
    let folder = Folder::with_numbers(350);
    let runs = folder.run(&["search", "table", "id >= 150", "--format", "csv"]);
    assert_eq!(stdout(&runs), "address,rows,certain\n100,100,false\n200,150,true\n");
    let wire = folder.run(&["search", "table", "id >= 150", "--interval", "--format", "csv"]);
    assert!(stdout(&wire).starts_with("lower,upper,fragments_covered\n"));
    folder.refuses(&["search", "table", "di > 1"], 1, &["did you mean `id`?"]);
}

#[test]
fn take_keeps_the_order_given() {
    let folder = Folder::with_numbers(350);
    let rows = folder.run(&["take", "table", "349", "0", "349", "--format", "csv"]);
    assert_eq!(stdout(&rows), "id,name\n349,n349\n0,n0\n349,n349\n");
    folder.refuses(&["take", "table", "350"], 1, &["no row at address 350"]);
}
