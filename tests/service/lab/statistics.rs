//! Rows of statistics among past data.

use super::*;

on_both_databases!(
    a_statistic_never_becomes_a_trial,
    a_block_of_statistics_is_skipped,
    experiments_that_equal_a_statistic_are_kept,
);

const HEADER: &str = "sample,x,loss\n";
const DATA: &str = "S1,0.2,50\nS2,0.8,51\nS3,0.3,58\nS4,0.9,45.5\n";

fn a_statistic_never_becomes_a_trial(database: &Database) {
    let server = database.serve();
    let study = server.create(json!({}));
    let statistics = [
        "Promedio,0.55,51.125",
        "平均,0.55,51.1",
        "SD,0.351188458,5.170025790",
        "Std Dev,0.35,5.2",
        "σ,0.30,4.48",
        "SEM,0.176,2.585",
        "Var,0.123,26.73",
        "RSD,63.9%,10.1%",
        "Min,0.2,45.5",
        "Max,0.9,58",
        "Mediana,0.55,50.5",
        "Count,4,4",
        "n,4,4",
        "Σ,2.2,204.5",
        "\n,0.55,51.13",
        ",0.351188458,5.170025790",
    ];
    for row in statistics {
        let path = "/observe?percent=points";
        let reply = study.send("POST", path, format!("{HEADER}{DATA}{row}\n"));
        reply.refused(422, "invalid", "may be a row of statistics");
    }
    let named = "name,x,loss\nalpha,0.2,50\nbeta,0.8,51\nDesvío,0.42,0.7\n";
    upload(&study, named).refused(
        422,
        "invalid",
        "row 4: this may be a row of statistics, since it equals the standard deviation",
    );
    for (file, row) in [
        (format!("{HEADER}Promedio,0.55,51.125\n{DATA}"), "row 2"),
        (format!("{HEADER}{DATA}Promedio,0.55,51.125\nS5,0.1,3\nS6,0.4,9\n"), "row 6"),
        (format!("{HEADER}{DATA}S5,0.5,7.2\nS6,0.5,7.9\nMedia,0.5,7.55\nS7,0.1,3\n"), "row 8"),
        (format!("{HEADER}{DATA}Mean,0.5,50.3\n"), "row 6"),
        (format!("{HEADER}{DATA}Promedio,0.55,51.125\nSD,0.35,5.2\nSkew,0,0.71\n"), "row 8"),
    ] {
        upload(&study, file).refused(422, "invalid", &format!("{row}: this may be"));
    }
    assert_eq!(study.trials(), [] as [Value; 0]);
}

fn a_block_of_statistics_is_skipped(database: &Database) {
    let server = database.serve();
    let block = "Promedio,0.55,51.125\nDesvío,0.35,5.17\nMín,0.2,45.5\nMáx,0.9,58\nN,4,4\n";
    let pandas = "count,4,4\nmean,0.55,51.125\nstd,0.351188,5.170026\nmin,0.2,45.5\n\
                  25%,0.275,48.875\n50%,0.55,50.5\n75%,0.825,52.75\nmax,0.9,58\n";
    for tail in [block, pandas, "Promedio,,51.125\n", ",Promedio,51.125\n", "Total,,3\n"] {
        let study = fresh(&server, json!({}));
        let reply = upload(&study, format!("{HEADER}{DATA}{tail}")).ok();
        assert_warns(&reply, "row 6: skipped as a row of statistics");
        assert_eq!(study.trials().len(), 4, "{tail}");
    }

    let study = fresh(&server, json!({}));
    hand_out(&study, json!([{"x": 0.2}, {"x": 0.8}]));
    upload(&study, "trial,x,loss\n1,0.2,50\n2,0.8,51\nPromedio,0.5,50.5\n").ok();
    assert_eq!(study.trials().len(), 2);
}

fn experiments_that_equal_a_statistic_are_kept(database: &Database) {
    let server = database.serve();
    for (file, count) in [
        (format!("{HEADER}{DATA}S5,0.9,58\n"), 5),
        (format!("{HEADER}{DATA}S5,0.55,51.1\n"), 5),
        (format!("{HEADER}{DATA}Max,0.4,52\nMedia,0.7,49\n"), 6),
        ("x,loss\n0.1,1\n0.2,2\n0.3,3\n0.2,2\n".into(), 4),
        ("x,loss\n\n0.1,1\n\n0.2,2\n\n0.3,3\n".into(), 3),
        ("note,x,loss,state\n,0.2,50,\n,0.8,51,\nagain,0.8,51,completed\n".into(), 3),
    ] {
        let study = fresh(&server, json!({}));
        assert_eq!(upload(&study, &file).ok()["added"], count, "{file}");
    }

    // Coarse numbers, each with a name of its own, match some statistic all the time.
    let mut draw = uniform(1);
    let mut row = |_| {
        let name: String = (0..6).map(|_| char::from(b'a' + (26.0 * draw()) as u8)).collect();
        format!("{name},{},{}\n", (3.0 * draw()).floor() / 2.0, (10.0 * draw()).floor())
    };
    let file = format!("{HEADER}{}last,1,3\n", (0..500).map(&mut row).collect::<String>());
    assert_eq!(upload(&fresh(&server, json!({})), file).ok()["added"], 501);
}
