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
        "@a,cat\n@b,dog",
        "@a\n@b\n",
        "Photo\r@a\r@b\r",
        "\u{feff}name;photo\r\ncat, big;@a\r\ndog;@b\r\n",
        "url;price\n@a;1,5\n@b;2,5\n",
        "id\turl\tnote\n1\t@a\tx;y,z\n2\t@b\t\n",
        "sep=|\nname|url\ncat|@a\ndog|@b\n",
        "\"sep=;\"\r\n@a;1,5\r\n@b;2,5\r\n",
        "Pets, 2024/25\n\nurl;name\n@a;cat\n;\n\n@b;dog\n",
        "My pets,,\n,,\n,url,name\n,@a,cat\n,,no photo\n,@b,dog\n,,\n",
        "Pets\n@a,cat\n@b,dog\n",
        "\"name\",\"url\"\n\"a \"\"cat\"\",\nsee @c\",\"@a\"\n\"dog\", \"@b\" \n",
        "#,url\n#1,@a\n# dogs\n#2,@b\n",
        "url,name\n@a,cat\n#@c,fish\nurl,name\n@b\n",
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
fn a_url_that_a_separator_may_have_cut_is_not_asked_for() {
    let tables = [
        ("url,name\n@a,b,cat\n@c,dog\n", vec!["failed", "ok"]),
        ("@a.png;session=1\n", vec!["failed"]),
        ("@a,b\n@c\n", vec!["failed", "ok"]),
        ("url\n@a,cat\n@b,dog\n", vec!["failed"; 2]),
        ("@w_1,h_2,c_3/a,cat\n@w_1,h_2,c_3/b,dog\n", vec!["failed"; 2]),
        ("@a.png?size=1,2\n@b.png?size=3,4\n", vec!["failed"; 2]),
        ("url,name\n@a?of=b.png,c.png,cat\n", vec!["failed"]),
        ("@w_1,h_2/a.png\n@w_1,h_2/b.png\n", vec!["failed"; 2]),
    ];
    for (table, verdicts) in tables {
        let server = Server::start();
        let outcome = run_on(&server, "t.csv", table, &[]);
        assert_eq!(outcome.verdicts(), verdicts, "{table:?}");
        assert!(outcome.stdout[0].contains("put the URL in quotes"), "{outcome:#?}");
        assert_eq!(server.heads().len(), verdicts.iter().filter(|v| **v == "ok").count());
    }
}

#[test]
fn a_bad_first_row_does_not_pass_for_a_header() {
    for table in ["url,name\nto do,cat\n@b,dog\n", "photo\na.invalid/a\n@b\n", "\"@a\nb\"\n@b\n"] {
        let outcome = run_on(&Server::start(), "t.csv", table, &[]);
        assert_eq!(outcome.verdicts(), ["failed", "ok"], "{outcome:#?}");
    }
}

#[test]
fn column_chooses_by_name_or_number_in_a_file_of_any_name() {
    let table = "Photo\nthumb, Photo ,2024\n@a,@b,@c\n";
    for (name, column, url) in [("t.csv", "photo", "@b"), ("t.txt", "1", "@a"), ("t", "2024", "@c")]
    {
        assert_loads(name, table, &["--column", column], &[url]);
    }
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
        ("@a;1,5\n@b;2,5\n", &[], "add a first line such as sep=;"),
        ("url,name\n@a,\"cat\n@b,dog\n", &[], "a quote is not closed: \"cat"),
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
        "@a,cat\n@b,dog\n",
        "@a,123\n@b,456\n",
        "@a;1\n@b\n@c;3\n",
        "@a,\n@b,\n",
        "@a\tcat\n",
        "cat,@a\n",
        "@a,@b\n",
        "\"@a\",\"cat\"\n",
        "@a,\"cat\"\n",
    ] {
        assert_sends_nothing("t.txt", table, &[], "several columns");
    }
}

#[test]
fn a_row_among_plain_lines_fails_alone() {
    let server = Server::start();
    let outcome = run_on(&server, "t.txt", "@a\n@b.png,cat\n@c.JPG dog\n", &[]);

    assert_eq!(outcome.verdicts(), ["ok", "failed", "failed"]);
    assert_eq!(server.heads().len(), 1);
}

#[test]
fn a_plain_list_keeps_the_separators_in_its_urls() {
    for urls in [
        ["@w_1,h_2/a.png", "@w_1,h_2/b.png"],
        ["@a.png?auto=compress,format", "@b.png?auto=compress,format"],
        ["@a.png;session=1", "@b.png;session=1"],
        ["@Smith, Jo.png", "@a,b.png"],
        ["@a?of=@b.png,@c.png", "@tile/1,2"],
        ["@a,b", "@c"],
    ] {
        assert_loads("t.txt", &urls.join("\n"), &[], &urls);
    }
    assert_loads("t.txt", "\"@a.png,b\"\n'@c,d'\n", &[], &["@a.png,b", "@c,d"]);
}

#[test]
fn a_guess_at_where_urls_end_is_announced() {
    for (name, text, warning) in [
        ("t.txt", "@a,123\n", Some("taking each line as one URL")),
        ("t.txt", "@tile/1,2\n@tile/3,4\n", Some("taking each line as one URL")),
        ("t.txt", "@a?id=1,23\n@a?id=2,34\n", Some("taking each line as one URL")),
        ("t.txt", "@a|cat.png\n@b|dog.png\n", Some("taking each line as one URL")),
        ("t.txt", "\"@a,1\"\n\"@b,2\"\n", None),
        ("t.csv", "@tile/1,2\n@tile/3,4\n", Some("ending each URL at ','")),
        ("t.csv", "@a.png,1\n@b.png,2\n", None),
        ("t.csv", "url,id\n@a?b=c,1\n", None),
    ] {
        let Outcome { code, stderr, .. } = run_on(&Server::start(), name, text, &[]);
        assert_eq!((code, stderr.len()), (Some(0), warning.iter().len()), "{text:?} {stderr:?}");
        assert!(stderr.concat().contains(warning.unwrap_or_default()), "{stderr:?}");
    }
}
