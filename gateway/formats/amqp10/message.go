package amqp10

// Message is a message in the parts that a broker treats apart. Its delivery annotations are for one hop, and are not kept.
type Message struct {
	Header      Header
	Annotations Map
	// Bare is all from the properties to the footer, byte for byte as it came. Nobody on the way may change it.
	Bare []byte
}

// Header is how a message is to be delivered. The zero Header is left out.
type Header struct {
	Durable  bool
	Priority Optional[uint8]
	// TTL is in milliseconds.
	TTL           Optional[uint32]
	FirstAcquirer bool
	DeliveryCount uint32
}

func (*Header) Descriptor() Descriptor { return DescribesHeader }

func (h *Header) walk(w *walker) {
	w.flag(&h.Durable)
	w.optionalUbyte(&h.Priority)
	w.optionalUint(&h.TTL)
	w.flag(&h.FirstAcquirer)
	w.uint(&h.DeliveryCount)
}

// ParseMessage reads the sections before the bare message. Sections reads and checks the rest. The error is an *Error.
func ParseMessage(p []byte) (m Message, err error) {
	d := decoder{in: p}
	var last Descriptor
	for len(d.in) > 0 {
		rest := d.in
		kind := d.section(last)
		switch last = kind; kind {
		case DescribesHeader:
			m.Header = *readSection[Header](&d)
		case DescribesDeliveryAnnotations:
			d.skip()
		case DescribesMessageAnnotations:
			m.Annotations = d.mapSection(kind)
		default:
			m.Bare = rest
			return m, d.failure()
		}
	}
	return m, d.failure()
}

// AppendHead appends the sections that come before the bare message.
func (m *Message) AppendHead(b []byte) []byte {
	if m.Header != (Header{}) {
		b = appendComposite(b, &m.Header)
	}
	return appendMapSection(b, DescribesMessageAnnotations, m.Annotations)
}

// Append appends the whole message.
func (m *Message) Append(b []byte) []byte { return append(m.AppendHead(b), m.Bare...) }

// Properties are what the standard lets a publisher say of a message. An empty text is absent.
type Properties struct {
	// MessageID and CorrelationID should be a Ulong, a UUID, a Binary or a String.
	MessageID                        Value
	UserID                           []byte
	To, Subject, ReplyTo             string
	CorrelationID                    Value
	ContentType, ContentEncoding     Symbol
	AbsoluteExpiryTime, CreationTime Optional[int64]
	GroupID                          string
	GroupSequence                    Optional[uint32]
	ReplyToGroupID                   string
}

func (*Properties) Descriptor() Descriptor { return DescribesProperties }

func (p *Properties) walk(w *walker) {
	w.any(&p.MessageID)
	w.binary(&p.UserID)
	w.string(&p.To)
	w.string(&p.Subject)
	w.string(&p.ReplyTo)
	w.any(&p.CorrelationID)
	w.symbol(&p.ContentType)
	w.symbol(&p.ContentEncoding)
	w.timestamp(&p.AbsoluteExpiryTime)
	w.timestamp(&p.CreationTime)
	w.string(&p.GroupID)
	w.optionalUint(&p.GroupSequence)
	w.string(&p.ReplyToGroupID)
}

// Sections is a bare message and its footer, taken apart.
type Sections struct {
	// Properties is nil if there is no such section.
	Properties  *Properties
	Application Map
	// Body holds the body's sections, still encoded. It is empty in a message that lacks one, which the standard forbids.
	Body []byte
	// BodyKind is DescribesData, DescribesSequence or DescribesValue, or 0 if there is no body.
	BodyKind Descriptor
	// Footer is that section, still encoded, or empty.
	Footer []byte
}

// ParseSections takes a bare message apart. It does not look inside the body's values or the footer. The error is an *Error.
func ParseSections(bare []byte) (s Sections, err error) {
	d := decoder{in: bare}
	last, bodyAt := DescribesMessageAnnotations, 0
	for len(d.in) > 0 {
		at := len(bare) - len(d.in)
		kind := d.section(last)
		switch last = kind; kind {
		case DescribesProperties:
			s.Properties = readSection[Properties](&d)
		case DescribesApplicationProperties:
			s.Application = d.mapSection(kind)
		case DescribesFooter:
			d.skip()
			s.Footer = bare[at:]
		default:
			if s.BodyKind == 0 {
				s.BodyKind, bodyAt = kind, at
			}
			d.skipBody(kind)
			s.Body = bare[bodyAt : len(bare)-len(d.in)]
		}
	}
	if d.err != nil {
		return Sections{}, d.err
	}
	return s, nil
}

// Append appends the sections as a bare message with its footer.
func (s *Sections) Append(b []byte) []byte {
	if s.Properties != nil {
		b = appendComposite(b, s.Properties)
	}
	b = appendMapSection(b, DescribesApplicationProperties, s.Application)
	return append(append(b, s.Body...), s.Footer...)
}

// Data returns the content of a body of data sections, joined. That of a single one is not copied.
func (s *Sections) Data() (joined []byte) {
	d := decoder{in: s.Body}
	for isFirst := true; len(d.in) > 0 && d.descriptor() == DescribesData; isFirst = false {
		if content := d.content(d.code()); isFirst {
			joined = content // It has no room to spare, so that appending to it makes a copy.
		} else {
			joined = append(joined, content...)
		}
	}
	return joined
}

// SectionValues decodes sections, such as a Body or a Footer, and returns the value of each.
func SectionValues(encoded []byte) (values []Value, err error) {
	d := decoder{in: encoded}
	for len(d.in) > 0 {
		if len(values) == MaxValues {
			d.fail("there are more sections than the limit of %d", MaxValues)
		}
		d.descriptor()
		values = append(values, d.value())
	}
	if d.err != nil {
		return nil, d.err
	}
	return values, nil
}

// AppendSection appends a section of a kind, such as DescribesValue.
func AppendSection(b []byte, kind Descriptor, v Value) []byte {
	return Append(appendDescriptor(b, kind), v)
}

// AppendData appends a data section.
func AppendData(b, content []byte) []byte {
	return appendBytes(appendDescriptor(b, DescribesData), codeBinary8, content)
}

func appendMapSection(b []byte, kind Descriptor, m Map) []byte {
	if len(m) == 0 {
		return b
	}
	return AppendSection(b, kind, m)
}

func appendComposite(b []byte, c composite) []byte {
	w := walker{out: b, isWriting: true}
	w.write(c)
	return w.out
}

// readSection reads a section that is a composite. A walker lives on the heap, so none is made for a message without such a section.
func readSection[T any, P interface {
	*T
	composite
}](d *decoder) *T {
	both := &struct {
		section T
		walker  walker
	}{walker: walker{decoder: *d}}
	both.walker.readFields(P(&both.section))
	*d = both.walker.decoder
	both.walker = walker{} // The section may be kept, and must not keep the input alive.
	return &both.section
}

func isBody(kind Descriptor) bool { return kind >= DescribesData && kind <= DescribesValue }

// section reads a section's descriptor, and checks that it may follow the last.
func (d *decoder) section(last Descriptor) Descriptor {
	kind := d.descriptor()
	repeats := kind == last && (kind == DescribesData || kind == DescribesSequence)
	switch {
	case kind < DescribesHeader:
		d.fail("%s is no section of a message", kind)
	case !repeats && (kind <= last || isBody(kind) && isBody(last)):
		d.fail("the section %s cannot follow %s", kind, last)
	}
	return kind
}

// mapSection takes null for an empty map, as some clients send it.
func (d *decoder) mapSection(kind Descriptor) Map {
	v := d.value()
	m, isMap := v.(Map)
	if !isMap && v != nil {
		d.fail("the section %s must be a map", kind)
	}
	return m
}

func (d *decoder) skipBody(kind Descriptor) {
	if kind == DescribesData && len(d.in) > 0 && d.in[0]&^widening != codeBinary8 {
		d.fail("a data section must be binary")
	}
	d.skip()
}
