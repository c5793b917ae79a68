package amqp10

// Outline is the sections before a message's body, each still encoded, or empty if the message lacks it.
// It is for those who see many messages pass, and decode only a section that differs from the last.
type Outline struct {
	Header, Annotations, Properties, Application []byte
	// Rest is the body and the footer.
	Rest []byte
}

// OutlineOf finds the sections of a message without decoding them. It stops at the first that is malformed.
func OutlineOf(message []byte) (o Outline) {
	d := decoder{in: message}
	for len(d.in) > 0 {
		o.Rest = d.in
		kind := d.descriptor()
		if kind < DescribesHeader || kind > DescribesApplicationProperties {
			return o
		}
		if d.skip(); d.err != nil {
			return o
		}
		section := o.Rest[:len(o.Rest)-len(d.in)]
		switch kind {
		case DescribesHeader:
			o.Header = section
		case DescribesMessageAnnotations:
			o.Annotations = section
		case DescribesProperties:
			o.Properties = section
		case DescribesApplicationProperties:
			o.Application = section
		default:
		}
	}
	o.Rest = nil
	return o
}

// ReadProperties decodes the properties. They are empty if there are none, or if they are malformed.
func (o Outline) ReadProperties() Properties {
	if sections, _ := ParseSections(o.Properties); sections.Properties != nil {
		return *sections.Properties
	}
	return Properties{}
}
