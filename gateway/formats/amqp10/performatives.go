package amqp10

// Performative is the body of a frame: a pointer to one of the types in this file, or in sasl.go.
type Performative interface{ composite }

// Open starts a connection.
type Open struct {
	ContainerID, Hostname string
	MaxFrameSize          Optional[uint32]
	ChannelMax            Optional[uint16]
	// IdleTimeOut is in milliseconds; 0 is none.
	IdleTimeOut                              uint32
	OfferedCapabilities, DesiredCapabilities []Symbol
	Properties                               Map
}

func (o *Open) walk(w *walker) {
	text(w, &o.ContainerID, codeString8, true)
	w.string(&o.Hostname)
	w.optionalUint(&o.MaxFrameSize)
	w.optionalUshort(&o.ChannelMax)
	w.uint(&o.IdleTimeOut)
	w.unused() // outgoing-locales
	w.unused() // incoming-locales
	w.symbols(&o.OfferedCapabilities)
	w.symbols(&o.DesiredCapabilities)
	w.mapping(&o.Properties)
}

// Begin starts a session.
type Begin struct {
	// RemoteChannel is present in the answer to a begin.
	RemoteChannel                                  Optional[uint16]
	NextOutgoingID, IncomingWindow, OutgoingWindow uint32
	HandleMax                                      Optional[uint32]
	OfferedCapabilities, DesiredCapabilities       []Symbol
	Properties                                     Map
}

func (b *Begin) walk(w *walker) {
	w.optionalUshort(&b.RemoteChannel)
	w.requiredUint(&b.NextOutgoingID)
	w.requiredUint(&b.IncomingWindow)
	w.requiredUint(&b.OutgoingWindow)
	w.optionalUint(&b.HandleMax)
	w.symbols(&b.OfferedCapabilities)
	w.symbols(&b.DesiredCapabilities)
	w.mapping(&b.Properties)
}

// SenderMode says whether a link's sender settles its deliveries before it sends them.
type SenderMode uint8

// The sender's modes.
const (
	SendsUnsettled SenderMode = iota
	SendsSettled
	SendsMixed
)

// ReceiverMode says which end of a link settles first.
type ReceiverMode uint8

// The receiver's modes.
const (
	SettlesFirst ReceiverMode = iota
	SettlesSecond
)

// Attach starts a link. One that refuses a link lacks the terminus at its own end.
type Attach struct {
	Name   string
	Handle uint32
	// IsReceiver is the role of the end that sends this frame.
	IsReceiver           bool
	SenderMode           SenderMode
	ReceiverMode         ReceiverMode
	Source               *Source
	Target               *Target
	Unsettled            Map
	IncompleteUnsettled  bool
	InitialDeliveryCount Optional[uint32]
	// MaxMessageSize is 0 if there is no limit.
	MaxMessageSize                           uint64
	OfferedCapabilities, DesiredCapabilities []Symbol
	Properties                               Map
}

func (a *Attach) walk(w *walker) {
	text(w, &a.Name, codeString8, true)
	w.requiredUint(&a.Handle)
	w.boolean(&a.IsReceiver, true)
	choice(w, &a.SenderMode, SendsMixed)
	choice(w, &a.ReceiverMode, SettlesFirst)
	nested(w, &a.Source)
	w.target(&a.Target)
	w.mapping(&a.Unsettled)
	w.flag(&a.IncompleteUnsettled)
	w.optionalUint(&a.InitialDeliveryCount)
	w.ulong(&a.MaxMessageSize)
	w.symbols(&a.OfferedCapabilities)
	w.symbols(&a.DesiredCapabilities)
	w.mapping(&a.Properties)
}

// Flow gives a session's windows and, with a handle, a link's credit.
type Flow struct {
	NextIncomingID                                 Optional[uint32]
	IncomingWindow, NextOutgoingID, OutgoingWindow uint32
	Handle, DeliveryCount, LinkCredit, Available   Optional[uint32]
	Drain, Echo                                    bool
	Properties                                     Map
}

func (f *Flow) walk(w *walker) {
	w.optionalUint(&f.NextIncomingID)
	w.requiredUint(&f.IncomingWindow)
	w.requiredUint(&f.NextOutgoingID)
	w.requiredUint(&f.OutgoingWindow)
	w.optionalUint(&f.Handle)
	w.optionalUint(&f.DeliveryCount)
	w.optionalUint(&f.LinkCredit)
	w.optionalUint(&f.Available)
	w.flag(&f.Drain)
	w.flag(&f.Echo)
	w.mapping(&f.Properties)
}

// Transfer carries a message, or a piece of one, as its frame's payload.
type Transfer struct {
	Handle uint32
	// DeliveryID, DeliveryTag and MessageFormat may be absent from all but a message's first transfer.
	DeliveryID                 Optional[uint32]
	DeliveryTag                []byte
	MessageFormat              Optional[uint32]
	Settled, More              bool
	ReceiverMode               Optional[uint8]
	State                      State
	Resume, Aborted, Batchable bool
}

func (t *Transfer) walk(w *walker) {
	w.requiredUint(&t.Handle)
	w.optionalUint(&t.DeliveryID)
	w.binary(&t.DeliveryTag)
	w.optionalUint(&t.MessageFormat)
	w.boolean(&t.Settled, true)
	// More is always written, so that a transfer's size is known before it is known whether the message fits.
	w.boolean(&t.More, true)
	w.optionalUbyte(&t.ReceiverMode)
	w.state(&t.State)
	w.flag(&t.Resume)
	w.flag(&t.Aborted)
	w.flag(&t.Batchable)
}

// Disposition gives the state of a range of deliveries, whose ids may wrap around.
type Disposition struct {
	// IsReceiver is the role of the end that sends this frame.
	IsReceiver bool
	First      uint32
	Last       Optional[uint32]
	Settled    bool
	State      State
	Batchable  bool
}

func (d *Disposition) walk(w *walker) {
	w.boolean(&d.IsReceiver, true)
	w.requiredUint(&d.First)
	w.optionalUint(&d.Last)
	w.flag(&d.Settled)
	w.state(&d.State)
	w.flag(&d.Batchable)
}

// Covers reports whether a delivery is in the range.
func (d *Disposition) Covers(id uint32) bool { return id-d.First <= d.Last.Or(d.First)-d.First }

// Detach ends a link.
type Detach struct {
	Handle uint32
	Closed bool
	Error  *Error
}

func (d *Detach) walk(w *walker) {
	w.requiredUint(&d.Handle)
	w.flag(&d.Closed)
	nested(w, &d.Error)
}

// End ends a session.
type End struct{ Error *Error }

func (e *End) walk(w *walker) { nested(w, &e.Error) }

// Close ends a connection.
type Close struct{ Error *Error }

func (c *Close) walk(w *walker) { nested(w, &c.Error) }

func (*Open) Descriptor() Descriptor        { return DescribesOpen }
func (*Begin) Descriptor() Descriptor       { return DescribesBegin }
func (*Attach) Descriptor() Descriptor      { return DescribesAttach }
func (*Flow) Descriptor() Descriptor        { return DescribesFlow }
func (*Transfer) Descriptor() Descriptor    { return DescribesTransfer }
func (*Disposition) Descriptor() Descriptor { return DescribesDisposition }
func (*Detach) Descriptor() Descriptor      { return DescribesDetach }
func (*End) Descriptor() Descriptor         { return DescribesEnd }
func (*Close) Descriptor() Descriptor       { return DescribesClose }
