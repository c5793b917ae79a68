package amqp10

// SASLMechanisms is the server's offer of ways to log in.
type SASLMechanisms struct{ Mechanisms []Symbol }

func (m *SASLMechanisms) walk(w *walker) { w.symbols(&m.Mechanisms) }

// SASLInit is the client's choice of mechanism. Its response may hold a password.
type SASLInit struct {
	Mechanism Symbol
	Response  []byte
	Hostname  string
}

func (i *SASLInit) walk(w *walker) {
	w.symbol(&i.Mechanism)
	w.binary(&i.Response)
	w.string(&i.Hostname)
}

// SASLChallenge asks the client for more.
type SASLChallenge struct{ Challenge []byte }

func (c *SASLChallenge) walk(w *walker) { w.binary(&c.Challenge) }

// SASLResponse answers a challenge. It may hold a password.
type SASLResponse struct{ Response []byte }

func (r *SASLResponse) walk(w *walker) { w.binary(&r.Response) }

// SASLCode says how a login has ended.
type SASLCode uint8

// The ends of a login. Higher codes are failures of the server.
const (
	LoggedIn SASLCode = iota
	WrongLogin
	LoginFailed
)

// SASLOutcome ends a login.
type SASLOutcome struct {
	Code           SASLCode
	AdditionalData []byte
}

func (o *SASLOutcome) walk(w *walker) {
	choice(w, &o.Code, LoginFailed)
	w.binary(&o.AdditionalData)
}

func (*SASLMechanisms) Descriptor() Descriptor { return DescribesSASLMechanisms }
func (*SASLInit) Descriptor() Descriptor       { return DescribesSASLInit }
func (*SASLChallenge) Descriptor() Descriptor  { return DescribesSASLChallenge }
func (*SASLResponse) Descriptor() Descriptor   { return DescribesSASLResponse }
func (*SASLOutcome) Descriptor() Descriptor    { return DescribesSASLOutcome }
