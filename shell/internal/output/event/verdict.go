package event

// Verdict is the result of one script, or of one of its tests, under the test or compare command.
type Verdict struct {
	File string `json:"file"`
	// Test is the name of a test block or a row. It is empty for a whole script.
	Test string `json:"test,omitempty"`
	// Outcome is passed, failed, skipped, not run, checked, same or different.
	Outcome string `json:"outcome"`
	// Skipped says what the broker lacks, if the script was skipped.
	Skipped string  `json:"skipped,omitempty"`
	Seconds float64 `json:"seconds"`
	// Status is the exit status that this result calls for.
	Status  int      `json:"status"`
	Failure *Error   `json:"failure,omitempty"`
	Notes   []string `json:"notes,omitempty"`
	// Warnings are about expectations that passed without proving anything.
	Warnings []string `json:"warnings,omitempty"`
}

// Summary is the last event of the test and compare commands.
type Summary struct {
	Passed int `json:"passed"`
	Failed int `json:"failed"`
	// Skipped counts the scripts and tests that need what the broker lacks.
	Skipped int `json:"skipped,omitempty"`
	// NotRun counts the scripts that --fail-fast or a signal kept from starting, and the tests whose script ended before them.
	NotRun int `json:"not_run"`
	// Broker is what the scripts ran on. It is empty if they were only read.
	Broker string `json:"broker,omitempty"`
	// Warnings counts the warnings of all the scripts.
	Warnings int `json:"warnings,omitempty"`
	// HasTests is true if some of what is counted are tests, and not whole scripts.
	HasTests bool `json:"-"`
}

// Listed is a test that test --list has found, or a script that has none.
type Listed struct {
	File string `json:"file"`
	Test string `json:"test,omitempty"`
}

func (Listed) Type() string  { return "listed" }
func (Verdict) Type() string { return "verdict" }
func (Summary) Type() string { return "summary" }
