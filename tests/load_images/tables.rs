//! `--input` with a table, and `--column`.

use crate::input::{assert_refused, run_named, utf16};
use crate::loader::Outcome;
use crate::server::Server;

/// In `text`, `@` stands for the server, as it does in the report that comes back.
fn run_on(server: &Server, name: &str, text: &str, flags: &[&str]) -> Outcome {
    let base = server.url("/");
    let mut outcome = run_named(name, text.replace('@', &base), flags);
    outcome.stdout.iter_mut().for_each(|line| *line = line.replace(&base, "@"));
    outcome
}

#[track_caller]
fn assert_loads(name: &str, text: &str, flags: &[&str], urls: &[&str]) {
    let server = Server::start();
    let outcome = run_on(&server, name, text, flags);
    let expected: Vec<_> = urls.iter().map(|url| format!("ok {url} 64x48")).collect();
    assert_eq!((&outcome.stdout, outcome.code), (&expected, Some(0)), "{text:?} {outcome:#?}");
    assert_eq!(server.heads().len(), urls.len());
}

#[track_caller]
fn assert_sends_nothing(name: &str, text: &str, flags: &[&str], cause: &str) {
    let server = Server::start();
    let outcome = run_on(&server, name, text, flags);
    assert_eq!(server.heads(), [""; 0], "{text:?}");
    assert_refused(&outcome, cause);
}

#[test]
fn a_table_gives_the_same_result_however_it_was_saved() {
    let tables = [
        "url,name\n@a,cat\n@b,dog\n",
        "cat,@a\ndog,@b",
        "@a\tcat\n@b\tdog",
        "@a\n@b\n",
        "Photo\r@a\r@b\r",
        "\u{feff}name;photo\r\ncat, big;@a\r\ndog;@b\r\n",
        "url;price\n@a;1,5\n@b;2,5\n",
        "id\turl\tnote\n1\t@a\tx;y,z\n2\t@b\t\n",
        "sep=|\nname|url\ncat|@a\ndog|@b\n",
        "\"sep=;\"\r\n@a;1,5\r\n@b;2,5\r\n",
        "Pets, 2024/25\n\nurl;name\n@a;cat\n;\n\n@b;dog\n",
        "My pets,,\n,,\n,url,name\n,@a,cat\n,@b,dog\n,,\n",
        ",url\n0,@a\n1,@b\n",
        "url,\n@a,\n@b,\n",
        "\"name\",\"url\"\n\"a \"\"cat\"\",\nsee @c\",\"@a\"\n\"dog\", \"@b\" \n",
        "#,url\n#1,@a\n#2,@b\n",
        "url,name\n@a,cat\n@b\n",
        "BMI,url\n1,@a\n2,@b\n",
    ];
    for (table, name) in tables.iter().zip(["t.csv", "T.CSV", "t.tsv", "t.Tsv"].iter().cycle()) {
        assert_loads(name, table, &[], &["@a", "@b"]);
    }
}

#[test]
fn other_cells_may_be_in_any_encoding_and_of_any_length() {
    let url = Server::start().url("/a");
    let tables = [
        utf16(&format!("\u{feff}name\turl\r\ncafé\t{url}\r\n"), u16::to_le_bytes),
        [b"name;url\ncaf\xe9;", url.as_bytes()].concat(),
        format!("{},{url}", "x".repeat(99_999)).into(),
    ];
    for table in tables {
        assert_eq!(run_named("t.csv", table, &[]).stdout, [format!("ok {url} 64x48")]);
    }
}

#[test]
fn a_separator_may_be_part_of_a_url() {
    assert_loads("t.csv", "url,name\n\"@w_1,h_2/a\",cat\n@b;c,dog\n", &[], &["@w_1,h_2/a", "@b;c"]);
    assert_loads("t.csv", "url;name\n@w_1,h_2/a;cat\n@b,c;dog\n", &[], &["@w_1,h_2/a", "@b,c"]);
    assert_loads("t.csv", "Photo URL\n@a?size=1,2\n@b;c=1\n", &[], &["@a?size=1,2", "@b;c=1"]);
    assert_loads("t.tsv", "@a,b\tcat\n@c,d\tdog\n", &[], &["@a,b", "@c,d"]);
}

#[test]
fn column_chooses_by_name_or_number_in_a_file_of_any_name() {
    let table = "Photo\nthumb, Photo ,2024\n@a,@b,@c\n";
    for (name, column, url) in [("t.csv", "photo", "@b"), ("t.txt", "1", "@a"), ("t", "2024", "@c")]
    {
        assert_loads(name, table, &["--column", column], &[url]);
    }
    assert_loads("t.csv", "@a,1\n@b,2\n", &["--column", "1"], &["@a", "@b"]);
}

#[test]
fn a_table_that_is_not_clear_is_refused() {
    for (table, flags, cause) in [
        ("name,age\ncat,3\n", &[][..], "no column holds URLs"),
        ("thumb,name,photo\n@a,cat,@b\n", &[], "[1, 3]: choose one with --column"),
        ("url\n@a\n", &["--column", "photo"], "--column photo"),
        ("url\n@a\n", &["--column", "0"], "--column 0"),
        ("url\n@a\n", &["--column", "2"], "--column 2"),
        ("url,url\n@a,@b\n", &["--column", "url"], "several columns are named url"),
        ("chair,chair.png\n", &[], "no column holds URLs"),
        ("@a;1,5\n@b;2,5\n", &[], "add a first line sep=;"),
        ("@a,cat\n@b,dog\n", &[], "add a header, or give --column"),
        ("@a?size=1,2\n@b?size=3,4\n", &[], "add a header, or give --column"),
        ("@a.png;session=1\n", &[], "add a header, or give --column"),
        (&format!("@{}", "x".repeat(16_384)), &[], "over 16384 bytes"),
        (&"x\n".repeat((1 << 20) + 1), &[], "over 1048576 rows"),
    ] {
        assert_sends_nothing("t.csv", table, flags, cause);
    }
}

#[test]
fn an_empty_table_loads_nothing() {
    for table in ["", ",,\r\n", "sep=;\n;;\n", "name,url\n"] {
        assert_loads("t.csv", table, &[], &[]);
    }
}

#[test]
fn a_table_given_as_a_plain_list_is_refused() {
    for table in [
        "url,size\n@a,1\n@b,2\n",
        "Pets\nurl;size\n@a?b=c;1\n",
        "@a.png,1\n@b?c,2\n",
        "@a\n@b.png;cat\n",
        "@a.png\tcat\n",
        "cat,@a\n",
        "\"@a\",\"cat\"\n",
    ] {
        assert_sends_nothing("t.txt", table, &[], "several columns");
    }
}

#[test]
fn a_plain_list_keeps_the_separators_in_its_urls() {
    for urls in [
        ["@w_1,h_2/a.png", "@w_1,h_2/b.png"],
        ["@a.png?auto=compress,format", "@b.png?auto=compress,format"],
        ["@a.png;session=1", "@b.png;session=1"],
        ["@Smith, Jo.png", "@a,b.png"],
        ["@a?of=@b.png", "@tile/1,2"],
        ["@a,b", "@c"],
    ] {
        assert_loads("t.txt", &urls.join("\n"), &[], &urls);
    }
    assert_loads("t.txt", "\"@a.png,b\"\n'@c,d'\n", &[], &["@a.png,b", "@c,d"]);
}

#[test]
fn a_row_without_a_url_is_reported_wherever_it_is() {
    for (table, failed) in [
        (
            "name,photo\nchair,chair.png\ntable,@b.png\n",
            "failed chair.png bad URL: it has no scheme",
        ),
        ("chair,chair.png\ntable,@b.png\n", "failed chair.png "),
        ("photo\nto do\n@b.png\n", "failed to do "),
        (",photo\n0,to do\n1,@b.png\n", "failed to do "),
        ("Shop,\nurl,name\nto do,\n@b.png,table\n", "failed to do "),
        ("url,name\n#@a.png,chair\n@b.png,table\n", "failed #@a.png "),
        ("name,url\r\rchair,\rtable,@b.png\r", "failed (line 3) bad URL: the cell is empty"),
        ("sep=;\nname;url\nchair\ntable;@b.png\n", "failed (line 3) "),
        ("photo\n\"@a\nb\"\n@b.png\n", "failed @a\\nb bad URL: it has a tab or a line break"),
    ] {
        let outcome = run_on(&Server::start(), "t.csv", table, &[]);
        assert_eq!((outcome.code, outcome.stdout.len()), (Some(1), 2), "{table:?} {outcome:#?}");
        assert!(outcome.stdout[0].starts_with(failed), "{table:?} {outcome:#?}");
        assert_eq!(outcome.stdout[1], "ok @b.png 64x48");
    }
}

#[test]
fn a_row_with_more_cells_than_the_header_is_named() {
    let shifted = "name,note,url\nchair,,@a.png\nTable, blue,,@b.png\n";
    assert_sends_nothing("t.csv", shifted, &["--column", "url"], "line 3 has more cells");
    for table in [shifted.replace("chair,,@a.png", ""), "url,name\n\n@a?size=1,2,\n".to_owned()] {
        assert_sends_nothing("t.csv", &table, &[], "line 3 has more cells");
    }
    assert_sends_nothing("t.csv", "Pets\n@a.png,cat\n", &[], "line 2 has more cells");
}

#[test]
fn a_row_with_a_stray_quote_is_named() {
    for (name, table) in [
        ("t.csv", "name,url\nchair,@a.png\n\"Big lamp,@c.png"),
        ("t.csv", "name,url\nchair,@a.png\n\"Big lamp,@c.png\ntable,@b.png\n"),
        ("t.tsv", "name\turl\tsize\nchair\t@b.png\t1\n\"Big lamp\t@a.png\t12\" high\n"),
        ("t.csv", "name,url\nchair,@a.png\n\"Big lamp,lamp.png\nDesk 12\" wide,@b.png\n"),
        ("t.csv", "name,url\nchair,@a.png\n\",@b.png\n\",@c.png\n"),
    ] {
        assert_sends_nothing(name, table, &[], "line 3 has a quote that is not closed");
    }
}

#[test]
fn more_than_one_url_in_a_cell_or_on_a_line_fails() {
    for (name, text) in [
        ("t.csv", "name,url\nchair,\"@a.png?v=1, @b.png?v=1\"\n"),
        ("t.csv", "url\n@a.png,@b.png\n"),
        ("t.tsv", "name\turl\nchair\t@a.png?v=1|@b.png?v=1\n"),
        ("t.txt", "@a.png?v=1 @b.png?v=1\n"),
    ] {
        let server = Server::start();
        let Outcome { code, stdout, .. } = run_on(&server, name, text, &[]);
        assert_eq!((code, stdout.len(), server.heads().len()), (Some(1), 1, 0), "{text:?}");
        assert!(stdout[0].ends_with("bad URL: more than one URL"), "{stdout:?}");
    }
}

#[test]
fn under_a_header_of_one_cell_the_whole_url_is_asked_for() {
    let server = Server::start();
    let outcome = run_on(&server, "t.csv", "photo\n@b?auto=compress,format\n", &[]);

    assert_eq!(server.requests(&[server.url("/b?auto=compress,format")]), [1]);
    assert_eq!((outcome.code, outcome.stderr), (Some(0), vec![]));
}

#[test]
fn a_named_header_is_found_below_a_title_with_a_url() {
    for table in ["name,photo,price\nchair,@a,1\n", "name;photo\nchair;@a\n", "photo\n@a\n"] {
        assert_loads("t.csv", &format!("Source:,@shop,\n{table}"), &["--column", "photo"], &["@a"]);
    }
}
