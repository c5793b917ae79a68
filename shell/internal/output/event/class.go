package event

// Student is a row in the listing of a class.
type Student struct {
	Name     string   `json:"name"`
	Presence Presence `json:"presence"`
	// Lesson is the title of the one that they are in, or were in last.
	Lesson string `json:"lesson"`
	Task   string `json:"task"`
	// Stuck is how many seconds they have been at the task.
	Stuck   int    `json:"stuck_seconds"`
	Hints   int    `json:"hints"`
	Failure string `json:"last_failure"`
	// Lessons has the same lessons, in the same order, for every student of a class.
	Lessons []LessonMark `json:"lessons"`
}

// Presence says whether a student's shell is reporting.
type Presence string

// The presences.
const (
	// Enrolled is a student who has a login, and whose shell has never reported.
	Enrolled Presence = "enrolled"
	Here     Presence = "here"
	// Left is a student who has quit, or whose shell has gone silent.
	Left Presence = "left"
)

// LessonMark is what one student has done in one lesson.
type LessonMark struct {
	Name string `json:"name"`
	// Heading is the lesson's number or, if it is not of the class's main course, a letter.
	Heading string      `json:"heading"`
	Title   string      `json:"title"`
	State   LessonState `json:"state"`
	// SawAnswer is true if they have been shown a solution or an answer that they had not found.
	SawAnswer bool `json:"saw_answer"`
	Current   bool `json:"current"`
}

// LessonState is the furthest that a student has got in a lesson.
type LessonState string

// The states of a lesson.
const (
	NotBegun LessonState = "not begun"
	Begun    LessonState = "begun"
	// Skipped means that a task was passed over, and that the lesson has not been finished since.
	Skipped  LessonState = "skipped"
	Finished LessonState = "finished"
)

// WrongAnswer is an answer that some of a class have given.
type WrongAnswer struct {
	Question string `json:"question"`
	Answer   string `json:"answer"`
	Students int    `json:"students"`
}

// Prediction is a question that is put to a whole class: which queues will a message reach?
type Prediction struct {
	ID       string          `json:"id"`
	Stage    PredictionStage `json:"stage"`
	Vhost    string          `json:"vhost"`
	Question string          `json:"question"`
	// Bindings describe every way on from the exchange, and Queues are where those end.
	Bindings []string `json:"bindings"`
	Queues   []string `json:"queues"`
	// Answered counts the students who have answered, and Students those as well as the others who are here.
	Answered int `json:"answered"`
	Students int `json:"students"`
	// Spread is nil while answers are taken.
	Spread []Share `json:"spread"`
	// Right is empty until the message has been sent.
	Right string `json:"right_answer"`
	// Changed is true if the bindings were no longer those of the question by then.
	Changed bool `json:"bindings_changed"`
	// Own is the answer of the student who is shown this, if they have given one.
	Own string `json:"own_answer"`
}

// PredictionStage is how far a Prediction has got.
type PredictionStage string

// The stages, in their order.
const (
	Asked  PredictionStage = "asked"
	Spread PredictionStage = "spread"
	Played PredictionStage = "played"
)

// Share is one answer to a Prediction, and how many gave it.
type Share struct {
	Answer   string `json:"answer"`
	Students int    `json:"students"`
}

func (Student) Type() string     { return "student" }
func (WrongAnswer) Type() string { return "wrong_answer" }
func (Prediction) Type() string  { return "prediction" }
