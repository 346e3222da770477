"""`wheelset plan`."""


def test_plan_says_why_each_step_would_run(copy_of):
    plain = copy_of("plain")
    assert "this build dir is not configured" in plain.run("plan").stdout
    plain.build()
    steps = plain.edit("native/core.h", "42", "1").plan("--build-type=Release", env={"CFLAGS": "-g"})[
        "builds"
    ][0]["steps"]
    assert [step["why"] for step in steps] == ["CFLAGS changed", "native/core.h changed"]

    plain.append("[tool.wheelset.options.USE_FAST_MATH]\ndefault = false")
    assert plain.plan()["builds"][0]["steps"][0]["why"] == "USE_FAST_MATH changed"
