package broker

// Size estimates the bytes of memory that a message takes while it waits in a queue, or for a client.
func (m *Message) Size() int {
	const overhead = 300
	return overhead + len(m.Body) + len(m.RoutingKey) + len(m.CorrelationID) + len(m.MessageID) + len(m.ReplyTo) +
		len(m.ContentType) + len(m.ContentEncoding) + len(m.Type) + len(m.AppID) + m.Headers.Size() + m.originalSize()
}

func (m *Message) originalSize() int {
	const overhead = 64
	o := m.Original
	if o == nil {
		return 0
	}
	bytes := overhead + len(o.Annotations) + len(o.Bare)
	if o.HoldsBody {
		bytes -= len(m.Body)
	}
	return bytes
}

// Size estimates the bytes of memory that it takes. p may be nil.
func (p *Past) Size() int {
	const overhead, perDeath = 80, 16
	if p == nil {
		return 0
	}
	return overhead + perDeath*len(p.Deaths) + sizeOf(p.PublishedDeaths) + len(p.Annotations)
}

// Size estimates the bytes of memory that a table takes.
func (t Table) Size() (bytes int) {
	for _, f := range t {
		bytes += len(f.Name) + sizeOf(f.Value)
	}
	return bytes
}

func sizeOf(v Value) int {
	const overhead = 48
	bytes := overhead
	switch v := v.(type) {
	case String:
		bytes += len(v)
	case Bytes:
		bytes += len(v)
	case Table:
		bytes += v.Size()
	case Array:
		for _, item := range v {
			bytes += sizeOf(item)
		}
	}
	return bytes
}
