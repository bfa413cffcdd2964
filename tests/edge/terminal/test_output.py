from edge.terminal.output import print_table


def test_a_table_lines_up_wide_letters_and_prints_names_as_they_are(capsys):
    print_table([("driver", "km", ""), ("山田", "5", "x" * 200), ("[red]Ana", "120", "")], "<><")
    assert capsys.readouterr().out.splitlines() == ["driver     km", f"山田        5  {'x' * 200}", "[red]Ana  120"]
