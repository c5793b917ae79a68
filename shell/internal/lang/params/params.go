package params

// Params is a list of arguments or flags.
type Params = []Param

// Required returns an argument that must be given.
func Required(name string, kind Kind) Param { return Param{Name: name, Kind: kind} }

// Optional returns an argument that may be left out.
func Optional(name string, kind Kind) Param { return Param{Name: name, Kind: kind, Optional: true} }

// Remaining returns an argument that takes all the words that are left, if there are any.
func Remaining(name string, kind Kind) Param {
	return Param{Name: name, Kind: kind, Optional: true, Repeated: true}
}

// Flag returns a flag that takes a value.
func Flag(name string, kind Kind, help string) Param {
	return Param{Name: name, Kind: kind, Help: help}
}

// Toggle returns a flag that takes no value.
func Toggle(name, help string) Param { return Flag(name, Switch, help) }

// HeaderFlag returns -H, which may be repeated.
func HeaderFlag(help string) Param {
	return Param{Name: "header", Short: "H", Kind: Header, Repeated: true, Help: help}
}
