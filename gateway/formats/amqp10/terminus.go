package amqp10

// Terminus is what the two ends of a link have in common.
type Terminus struct {
	// Address is empty if it is null.
	Address string
	Durable uint32
	// ExpiryPolicy is empty for the default, which is session-end.
	ExpiryPolicy          Symbol
	Timeout               uint32
	Dynamic               bool
	DynamicNodeProperties Map
	Capabilities          []Symbol
}

func (t *Terminus) walkFirstFields(w *walker) {
	w.string(&t.Address)
	w.uint(&t.Durable)
	w.symbol(&t.ExpiryPolicy)
	w.uint(&t.Timeout)
	w.flag(&t.Dynamic)
	w.mapping(&t.DynamicNodeProperties)
}

// Source is where a link's messages come from.
type Source struct {
	Terminus
	DistributionMode Symbol
	// Filter maps names to filters, which should be Described.
	Filter         Map
	DefaultOutcome State
	Outcomes       []Symbol
}

func (*Source) Descriptor() Descriptor { return DescribesSource }

func (s *Source) walk(w *walker) {
	s.walkFirstFields(w)
	w.symbol(&s.DistributionMode)
	w.mapping(&s.Filter)
	w.state(&s.DefaultOutcome)
	w.symbols(&s.Outcomes)
	w.symbols(&s.Capabilities)
}

// Target is where a link's messages go.
type Target struct {
	Terminus
	// IsCoordinator is true of a link for transactions, whose target has only capabilities.
	IsCoordinator bool
}

func (t *Target) Descriptor() Descriptor {
	if t.IsCoordinator {
		return DescribesCoordinator
	}
	return DescribesTarget
}

func (t *Target) walk(w *walker) {
	if !t.IsCoordinator {
		t.walkFirstFields(w)
	}
	w.symbols(&t.Capabilities)
}

func (w *walker) target(p **Target) {
	if w.writes(*p != nil) {
		w.write(*p)
		w.wrote(w.out)
	}
	if w.reads() {
		kind := w.descriptor()
		if kind != DescribesTarget && kind != DescribesCoordinator {
			w.refuseField("must be a target or a coordinator")
		}
		*p = &Target{IsCoordinator: kind == DescribesCoordinator}
		w.readFields(*p)
	}
}
