package event

// Response is the answer to an http step.
type Response struct {
	Status int    `json:"status"`
	Body   string `json:"body"`
}

func (Response) Type() string { return "response" }

// Ran is a program that an exec step has run to its end.
type Ran struct {
	Program string `json:"program"`
	Status  int    `json:"status"`
	Output  string `json:"output"`
	Stderr  string `json:"stderr"`
}

func (Ran) Type() string { return "ran" }

// Started is a service that a start step has left running.
type Started struct {
	Program string `json:"program"`
}

func (Started) Type() string { return "started" }
