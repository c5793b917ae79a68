package event

// Variable is a row in a listing of variables.
type Variable struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// HistoryEntry is something that was typed at the prompt. It may have several lines.
type HistoryEntry struct {
	Text string `json:"text"`
}

func (Variable) Type() string     { return "variable" }
func (HistoryEntry) Type() string { return "history" }
