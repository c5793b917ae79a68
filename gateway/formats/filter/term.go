package filter

// term is a part of an SQL expression, ready to be evaluated.
type term func(*message) value

func constant(v value) term { return func(*message) value { return v } }

func applicationTerm(name string) term {
	return func(m *message) value {
		v, _ := m.applicationProperty(name)
		return v
	}
}

// negation is unknown for anything but a truth value.
func negation(operand term) term {
	return func(m *message) value {
		if truth, isBool := operand(m).(bool); isBool {
			return !truth
		}
		return nil
	}
}

// junction is AND or OR. One side can decide it, even if the other is unknown.
func junction(operator string, left, right term) term {
	decisive := operator == "OR"
	return func(m *message) value {
		a := left(m)
		if a == decisive {
			return decisive
		}
		b := right(m)
		if b == decisive || a == !decisive && b == !decisive {
			return b
		}
		return nil
	}
}

func arithmetic(operator string, left, right term) term {
	return func(m *message) value { return calculate(operator, left(m), right(m)) }
}

// membership is IN. Unlike in standard SQL, an unknown item does not make it unknown.
func membership(operand term, items []term) term {
	return func(m *message) value {
		v := operand(m)
		if v == nil {
			return nil
		}
		for _, item := range items {
			if equal(v, item(m)) {
				return true
			}
		}
		return false
	}
}
