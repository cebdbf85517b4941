"""What people read is short and plain; what programs read is whole."""
# schedule: sleeps
import harness


class Words(harness.Case):
    def test_template_arguments_are_shortened_only_for_people(self):
        run = self.start(harness.program("dies_in_template"))
        run.wait()
        (incident,) = run.incidents("crash")
        full = "Table<std::pair<unsigned long, unsigned long> >::insert"
        for text in incident.text, run.stderr:
            self.assertIn("Table<...>::insert", text)
            self.assertNotIn("std::pair", text)
        self.assertRegex(incident.text, r"\n  look at +Table<\.\.\.>::insert .*  from  main")
        self.assertEqual(incident.blame["function"], full)
        self.assertIn(full, incident.report["summary"])
        self.assertIn(full, (incident.path / "stacks.folded").read_text())
