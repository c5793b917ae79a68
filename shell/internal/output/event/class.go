package event

// Student is a row in the listing of a class.
type Student struct {
	Name   string `json:"name"`
	Lesson string `json:"lesson"`
	Task   string `json:"task"`
	// Stuck is how many seconds they have been at the task.
	Stuck   int    `json:"stuck_seconds"`
	Hints   int    `json:"hints"`
	Failure string `json:"last_failure"`
}

// WrongAnswer is an answer that some of a class have given.
type WrongAnswer struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
	Students int    `json:"students"`
}

func (Student) Type() string     { return "student" }
func (WrongAnswer) Type() string { return "wrong_answer" }
