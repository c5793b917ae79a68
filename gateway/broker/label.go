package broker

// Label is what administrators have written about a vhost. It changes nothing that the vhost does.
type Label struct {
	Description string `json:"description"`
	Tags        Tags   `json:"tags"`
}

// LabelOver returns the label that a vhost has once the definitions have been imported into it.
func (d *Definitions) LabelOver(label Label) Label {
	if d.Description != nil {
		label.Description = *d.Description
	}
	if d.Tags != nil {
		label.Tags = d.Tags
	}
	return label
}
