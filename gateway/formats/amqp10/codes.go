package amqp10

// The format codes. A code's high four bits say how wide its value is.
const (
	codeDescribed  = 0x00
	codeNull       = 0x40
	codeTrue       = 0x41
	codeFalse      = 0x42
	codeUint0      = 0x43
	codeUlong0     = 0x44
	codeList0      = 0x45
	codeUbyte      = 0x50
	codeByte       = 0x51
	codeSmallUint  = 0x52
	codeSmallUlong = 0x53
	codeSmallInt   = 0x54
	codeSmallLong  = 0x55
	codeBool       = 0x56
	codeUshort     = 0x60
	codeShort      = 0x61
	codeUint       = 0x70
	codeInt        = 0x71
	codeFloat      = 0x72
	codeChar       = 0x73
	codeDecimal32  = 0x74
	codeUlong      = 0x80
	codeLong       = 0x81
	codeDouble     = 0x82
	codeTimestamp  = 0x83
	codeDecimal64  = 0x84
	codeDecimal128 = 0x94
	codeUUID       = 0x98
	codeBinary8    = 0xa0
	codeString8    = 0xa1
	codeSymbol8    = 0xa3
	codeBinary32   = 0xb0
	codeString32   = 0xb1
	codeSymbol32   = 0xb3
	codeList8      = 0xc0
	codeMap8       = 0xc1
	codeList32     = 0xd0
	codeMap32      = 0xd1
	codeArray8     = 0xe0
	codeArray32    = 0xf0

	// widening is the bit that turns a code with a size of one byte into its twin with a size of four.
	widening = 0x10
)

// Descriptor is the number of one of the standard's described types.
type Descriptor uint8

// The described types that this package knows.
const (
	DescribesOpen                  Descriptor = 0x10
	DescribesBegin                 Descriptor = 0x11
	DescribesAttach                Descriptor = 0x12
	DescribesFlow                  Descriptor = 0x13
	DescribesTransfer              Descriptor = 0x14
	DescribesDisposition           Descriptor = 0x15
	DescribesDetach                Descriptor = 0x16
	DescribesEnd                   Descriptor = 0x17
	DescribesClose                 Descriptor = 0x18
	DescribesError                 Descriptor = 0x1d
	Received                       Descriptor = 0x23
	Accepted                       Descriptor = 0x24
	Rejected                       Descriptor = 0x25
	Released                       Descriptor = 0x26
	Modified                       Descriptor = 0x27
	DescribesSource                Descriptor = 0x28
	DescribesTarget                Descriptor = 0x29
	DeleteOnClose                  Descriptor = 0x2b
	DescribesCoordinator           Descriptor = 0x30
	Declared                       Descriptor = 0x33
	Transactional                  Descriptor = 0x34
	DescribesSASLMechanisms        Descriptor = 0x40
	DescribesSASLInit              Descriptor = 0x41
	DescribesSASLChallenge         Descriptor = 0x42
	DescribesSASLResponse          Descriptor = 0x43
	DescribesSASLOutcome           Descriptor = 0x44
	DescribesHeader                Descriptor = 0x70
	DescribesDeliveryAnnotations   Descriptor = 0x71
	DescribesMessageAnnotations    Descriptor = 0x72
	DescribesProperties            Descriptor = 0x73
	DescribesApplicationProperties Descriptor = 0x74
	DescribesData                  Descriptor = 0x75
	DescribesSequence              Descriptor = 0x76
	DescribesValue                 Descriptor = 0x77
	DescribesFooter                Descriptor = 0x78
)

// layout is what the standard calls a described type, how it is encoded, and its fields, with spaces between them.
type layout struct{ name, encoding, fields string }

var layouts = [...]layout{
	DescribesOpen: {"open", "list", "container-id hostname max-frame-size channel-max idle-time-out outgoing-locales incoming-locales " +
		"offered-capabilities desired-capabilities properties"},
	DescribesBegin: {"begin", "list", "remote-channel next-outgoing-id incoming-window outgoing-window handle-max " +
		"offered-capabilities desired-capabilities properties"},
	DescribesAttach: {"attach", "list", "name handle role snd-settle-mode rcv-settle-mode source target unsettled incomplete-unsettled " +
		"initial-delivery-count max-message-size offered-capabilities desired-capabilities properties"},
	DescribesFlow: {"flow", "list", "next-incoming-id incoming-window next-outgoing-id outgoing-window handle delivery-count link-credit " +
		"available drain echo properties"},
	DescribesTransfer: {"transfer", "list", "handle delivery-id delivery-tag message-format settled more rcv-settle-mode state resume " +
		"aborted batchable"},
	DescribesDisposition: {"disposition", "list", "role first last settled state batchable"},
	DescribesDetach:      {"detach", "list", "handle closed error"},
	DescribesEnd:         {"end", "list", "error"},
	DescribesClose:       {"close", "list", "error"},
	DescribesError:       {"error", "list", "condition description info"},
	Received:             {"received", "list", "section-number section-offset"},
	Accepted:             {"accepted", "list", ""},
	Rejected:             {"rejected", "list", "error"},
	Released:             {"released", "list", ""},
	Modified:             {"modified", "list", "delivery-failed undeliverable-here message-annotations"},
	DescribesSource: {"source", "list", "address durable expiry-policy timeout dynamic dynamic-node-properties distribution-mode filter " +
		"default-outcome outcomes capabilities"},
	DescribesTarget:              {"target", "list", "address durable expiry-policy timeout dynamic dynamic-node-properties capabilities"},
	DeleteOnClose:                {"delete-on-close", "list", ""},
	DescribesCoordinator:         {"coordinator", "list", "capabilities"},
	Declared:                     {"declared", "list", "txn-id"},
	Transactional:                {"transactional-state", "list", "txn-id outcome"},
	DescribesSASLMechanisms:      {"sasl-mechanisms", "list", "sasl-server-mechanisms"},
	DescribesSASLInit:            {"sasl-init", "list", "mechanism initial-response hostname"},
	DescribesSASLChallenge:       {"sasl-challenge", "list", "challenge"},
	DescribesSASLResponse:        {"sasl-response", "list", "response"},
	DescribesSASLOutcome:         {"sasl-outcome", "list", "code additional-data"},
	DescribesHeader:              {"header", "list", "durable priority ttl first-acquirer delivery-count"},
	DescribesDeliveryAnnotations: {"delivery-annotations", "map", ""},
	DescribesMessageAnnotations:  {"message-annotations", "map", ""},
	DescribesProperties: {"properties", "list", "message-id user-id to subject reply-to correlation-id content-type content-encoding " +
		"absolute-expiry-time creation-time group-id group-sequence reply-to-group-id"},
	DescribesApplicationProperties: {"application-properties", "map", ""},
	DescribesData:                  {"data", "binary", ""},
	DescribesSequence:              {"amqp-sequence", "list", ""},
	DescribesValue:                 {"amqp-value", "*", ""},
	DescribesFooter:                {"footer", "map", ""},
}

// String returns the standard's name for the type.
func (d Descriptor) String() string { return layouts[d].name }

// DescriptorOf returns what a descriptor stands for, as a number or as a symbol such as amqp:open:list. It returns 0 if that is unknown.
func DescriptorOf(descriptor Value) Descriptor {
	switch d := descriptor.(type) {
	case Ulong:
		if d < Ulong(len(layouts)) && layouts[d].name != "" {
			return Descriptor(d)
		}
	case Symbol:
		for code, l := range layouts {
			if l.name != "" && string(d) == "amqp:"+l.name+":"+l.encoding {
				return Descriptor(code)
			}
		}
	}
	return 0
}
