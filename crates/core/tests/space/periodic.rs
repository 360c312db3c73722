//! Parameters whose `min` and `max` are the same setting.

use super::*;

fn dial(fields: Value) -> Value {
    let mut all = object(json!({"max": 360, "periodic": true}));
    all.extend(object(fields));
    alike(1, all.into())
}

fn at(space: &Space, angle: f64) -> Point {
    space.read_legal(&object(json!({"x0": angle}))).unwrap()
}

#[test]
fn distances_do_not_see_the_seam() {
    let space = space(dial(json!({})), &[]);
    let apart = |a: f64, b: f64| {
        let [a, b] = [a, b].map(|angle| features(&space, &at(&space, angle)));
        (a[0] - b[0]).hypot(a[1] - b[1])
    };
    assert_near(apart(0.0, 360.0), 0.0, 1e-12);
    assert_near(apart(350.0, 10.0), apart(100.0, 120.0), 1e-12);
    assert_near(apart(20.0, 200.0), 1.0, 1e-12);
    assert_eq!(space.edge(&at(&space, 0.0), 0), None);
}

#[test]
fn whole_turns_are_dropped_and_no_step_has_two_names() {
    let stepped = space(dial(json!({"step": 0.1})), &[]);
    for (told, meant) in [(360.0, 0.0), (370.1, 10.1), (-10.0, 350.0), (1080.0, 0.0)] {
        assert_eq!(at(&stepped, told).values(), [meant]);
    }
    for (step, values) in [(90, vec![0.0, 90.0, 180.0, 270.0]), (150, vec![0.0, 150.0, 300.0])] {
        let space = space(dial(json!({"type": "int", "step": step})), &[]);
        let mut all =
            Vec::from_iter(whole(&space).enumerate(9).unwrap().iter().map(|p| p.values()[0]));
        all.sort_by(f64::total_cmp);
        assert_eq!(all, values);
        let fault = space.read_legal(&object(json!({"x0": 355}))).unwrap_err();
        assert_fault(&fault, "x0", "off its steps");
    }
}

#[test]
fn a_climb_crosses_the_seam() {
    let smooth = space(dial(json!({})), &[]);
    for (step, top, peak) in [(None, 350.0, 350.0), (Some(1), 359.8, 0.0), (Some(30), 325.0, 330.0)]
    {
        let space = space(dial(json!({"step": step})), &[]);
        let mut hill = Hill(features(&smooth, &at(&smooth, top)));
        let (end, _) =
            whole(&space).ascend(&at(&space, 60.0), &mut hill, &ascent(&[1.0; 2]), &mut rng(0));
        assert_near(end.values()[0], peak, 1e-3);
    }
}

#[test]
fn what_cannot_go_round_is_refused() {
    for (fields, path, words) in [
        (json!({"min": 1, "scale": "log"}), "periodic", "log scale"),
        (json!({"min": 1, "allow_zero": true}), "periodic", "`allow_zero`"),
        (json!({"step": 360}), "step", "leaves no other"),
        (
            json!({"type": "ordinal", "values": [1], "min": null, "max": null}),
            "periodic",
            "float and int",
        ),
    ] {
        let fault = try_space(dial(fields), &[]).unwrap_err();
        assert_fault(&fault, &format!("parameters[0].{path}"), words);
    }
}
