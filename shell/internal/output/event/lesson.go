package event

// Lesson is a row of the course.
type Lesson struct {
	Number int    `json:"number"`
	Name   string `json:"name"`
	Title  string `json:"title"`
	Done   bool   `json:"done"`
}

// Narration is a lesson's title or words, or a script's comments under --step.
type Narration struct {
	Title string   `json:"title,omitempty"`
	Lines []string `json:"lines,omitempty"`
}

// Cue tells a person what they can do next.
type Cue struct {
	Text string `json:"text"`
}

// Feedback is the verdict on an answer or a task.
type Feedback struct {
	Right   bool     `json:"right"`
	Text    string   `json:"text"`
	Details []string `json:"details,omitempty"`
}

func (Lesson) Type() string    { return "lesson" }
func (Narration) Type() string { return "narration" }
func (Cue) Type() string       { return "cue" }
func (Feedback) Type() string  { return "feedback" }
