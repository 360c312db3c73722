//! One table, saved in the ways that people save tables.

use super::*;

on_both_databases!(
    every_clear_form_reads_the_same,
    unclear_files_are_refused_with_the_cause,
    published_data_imports_as_it_is,
    large_files_import_up_to_the_limit,
);

const CLEAN: &str =
    "dose (µg),solvent,dry,yield\n12.5,éther,true,1412.5\n0.25,wet toluene,false,-3\n";

fn doses(server: &Server) -> Study {
    server.create(json!({
        "parameters": [
            float("dose (µg)", 0.0, 100.0),
            category("solvent", json!(["éther", "wet toluene"])),
            category("dry", json!([true, false])),
        ],
        "objectives": maximize(&["yield"]),
    }))
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

/// Windows-1252, for text within Latin-1.
fn windows(text: &str) -> Vec<u8> {
    text.chars().map(|letter| u8::try_from(letter).unwrap()).collect()
}

fn clear_forms() -> Vec<String> {
    let german = CLEAN.replace(',', ";").replace('.', ",");
    let (header, body) = CLEAN.split_once('\n').unwrap();
    let each_line =
        |edit: &dyn Fn(&str) -> String| CLEAN.lines().map(|line| edit(line) + "\n").collect();
    vec![
        CLEAN.into(),
        CLEAN.trim_end().into(),
        format!("\u{feff}{CLEAN}"),
        CLEAN.replace('\n', "\r\n"),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace(',', ";"),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , "),
        CLEAN.replace(' ', "\u{a0}").replace(',', ",\u{a0}"),
        CLEAN.to_uppercase(),
        CLEAN.replace('é', "e\u{301}").replace("(µg)", "（μg）"),
        CLEAN.replace("true", "WAHR").replace("false", "FALSCH"),
        CLEAN.replace("true", "1").replace("false", "0"),
        CLEAN.replace("1412.5", "\"1,412.5\"").replace('-', "−"),
        CLEAN.replace("1412.5", "1.4125E+03").replace("0.25", ".25 µg"),
        CLEAN.replace("1412.5", "\"1412,5\"").replace("0.25", "\"0,25\""),
        german.replace("1412", "1.412"),
        german.replace("1412", "1\u{202f}412"),
        german.replace(';', "\t"),
        format!("sep=;\r\n{german}"),
        format!("Yield, dose and solvent, May\n\n{german}"),
        format!("Run 5,,,\nmetric,yield,,\n,,,\n{CLEAN},,,\n \n\n"),
        format!("{header}\nµg,,,%\n{body}"),
        format!("{CLEAN}Total,,,1409.5\n{header}\n"),
        format!("```csv\n{CLEAN}```\n"),
        format!("{header}\n{}", body.replace('\n', ",\n")),
        each_line(&|line| format!(",{},,", line.replace(',', ",,"))),
        each_line(&|line| format!("\"{}\"", line.replace(',', "\",\""))),
        each_line(&|line| line.rsplit(',').collect::<Vec<_>>().join(",")),
        german,
    ]
}

fn every_clear_form_reads_the_same(database: &Database) {
    let server = database.serve();
    let study = doses(&server);
    let expected = json!([
        [{"dose (µg)": 12.5, "solvent": "éther", "dry": true}, {"yield": 1412.5}, {}],
        [{"dose (µg)": 0.25, "solvent": "wet toluene", "dry": false}, {"yield": -3.0}, {}],
    ]);
    let check = |kind: &str, file: &[u8]| {
        let response = study.with("content-type", kind).send("POST", "/observe", file);
        let shown = String::from_utf8_lossy(file);
        assert_eq!(response.status, 200, "{shown:?}: {}", response.text);
        let content =
            |trial: &Value| json!([trial["parameters"], trial["values"], trial["metadata"]]);
        assert_eq!(
            list(&response.ok()["trials"]).iter().map(content).collect::<Value>(),
            expected,
            "{shown:?}"
        );
    };
    for kind in ["text/csv", "application/x-www-form-urlencoded"] {
        clear_forms().iter().for_each(|form| check(kind, form.as_bytes()));
        check(kind, &utf16(&CLEAN.replace(',', "\t").replace('\n', "\r\n"), u16::to_le_bytes));
        check(kind, &utf16(CLEAN, u16::to_be_bytes));
    }
    check("text/csv", &windows(CLEAN));
    check("text/csv", &windows(&CLEAN.replace(',', ";").replace('.', ",")));
    check("text/csv; charset=windows-1252", &windows(CLEAN));
    check("application/vnd.ms-excel", CLEAN.as_bytes());
}

fn unclear_files_are_refused_with_the_cause(database: &Database) {
    let server = database.serve();
    let study = doses(&server);
    let (header, body) = CLEAN.split_once('\n').unwrap();
    let noted = format!("{header},note\n");
    for (file, phrase) in [
        (String::new(), "empty"),
        (CLEAN.replace('\n', ""), "--data-binary"),
        (body.into(), "no header"),
        (format!("{body}{header}\n"), "row 1, column A (dose (µg)): this looks like data"),
        (CLEAN.replace("yield", "yeild"), "no column `yield` (the nearest title is \"yeild\")"),
        (CLEAN.replace("µg", "mg"), "row 1: there is no column `dose (µg)`"),
        (format!("{header},Yield\n{body}"), "row 1, column E: \"Yield\" repeats column D"),
        (CLEAN.replace("1412.5", "1412,5"), "row 2, column D (yield): the row has 5 cells"),
        (format!("{noted}1,éther,true,12,5,\n"), "row 2, column D (yield): the row has 6 cells"),
        (format!("{noted}1,éther,true,1,\"5 inch\n2,éther,true,2,\n"), "row 2, column E: a quote"),
        (
            format!("{noted}1,éther,true,1,\"5 inch\n2,éther,true,2,\"3 inch\n"),
            "row 2, column E: a quote",
        ),
        (
            format!("\r\n\r\n{noted}1,éther,true,1,\"two\r\nlines\"\r\n\r\n,éther,true,1,\r\n"),
            "row 6, column A",
        ),
        (CLEAN.replace("12.5,é", "12.5 mg,é"), "row 2, column A"),
        (CLEAN.replace("12.5,é", "12. Mai,é"), "row 2, column A"),
        (CLEAN.replace("-3", "<0.1"), "row 3, column D"),
        ("PK\u{3}\u{4}\n[Content_Types].xml".into(), "workbook"),
    ] {
        upload(&study, file).refused(422, "invalid", phrase);
    }
    let mislabelled = study.with("content-type", "text/csv; charset=utf-8");
    mislabelled.send("POST", "/observe", windows(CLEAN)).refused(422, "invalid", "row 1, column A");
    upload(&study, &utf16(CLEAN, u16::to_le_bytes)[2..]).refused(
        422,
        "invalid",
        "name its encoding",
    );
    study
        .with("content-type", "text/csv; charset=klingon")
        .send("POST", "/observe", CLEAN)
        .refused(422, "invalid", "charset");
    assert_eq!(study.trials(), [] as [Value; 0]);
}

/// With the quirks of files that come with papers.
fn published_data_imports_as_it_is(database: &Database) {
    let server = database.serve();
    let parts = ["A content (%)", "B content (%)"];
    let study = server.create(json!({
        "parameters": [
            stepped(parts[0], 0.0, 100.0, 0.5),
            stepped(parts[1], 0.0, 100.0, 0.5),
            category("Base_SMILES", json!(["[Na+].[OH-]", "C1CCCCC1", "c1ccccc1", "None"])),
            category("Temp_C", json!([90, 105.5])),
        ],
        "constraints": ["`A content (%)` + `B content (%)` == 100"],
        "objectives": maximize(&["Conductivity (measured) (S/cm)"]),
    }));
    let file = "\u{feff},entry,A content (%),B content (%),Base_SMILES,Temp_C,Conductivity (measured) (S/cm)\r\n\
                0,007,45,55,[Na+].[OH-],90.0,12.77\r\n\
                1,8,45,55,[Na+].[OH-],90,13.125\r\n\
                2,9,33.3,66.6,c1ccccc1,105.5,1.2E-05\r\n\
                3,10,100,0,None,90,480185";
    let reply = upload(&study, file).ok();
    let trials = list(&reply["trials"]);
    assert_eq!((trials.len(), distinct(&trials)), (4, 3));
    assert_eq!(trials[0]["metadata"], json!({"column A": "0", "entry": "007"}));
    assert_eq!(
        trials[2]["parameters"],
        json!({parts[0]: 33.3, parts[1]: 66.6, "Base_SMILES": "c1ccccc1", "Temp_C": 105.5})
    );
    assert_eq!(trials[3]["parameters"]["Base_SMILES"], "None");
    assert_warns(&reply, "\"entry\"; it is kept as metadata");
    assert_warns(&reply, "row 4: the rule");
    assert_eq!(study.best()["id"], 4);
}

fn large_files_import_up_to_the_limit(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let file = |rows: usize| {
        format!("x,loss\n{}", (0..rows).map(|at| format!("0.{at:06},{at}\n")).collect::<String>())
    };
    upload(&study, file(100_001)).refused(413, "too_large", "100000 rows");
    upload(&study, format!("x,loss\n1{}\n", ",".repeat(20_000))).refused(
        413,
        "too_large",
        "columns",
    );
    upload(&study, file(2_500)).ok();
    let rows = sheet(&study.get("/trials?format=csv"), b',');
    assert_eq!(rows.len(), 2_501);
    assert!(rows[1..].iter().enumerate().all(|(at, row)| row[2] == at.to_string()));
}
