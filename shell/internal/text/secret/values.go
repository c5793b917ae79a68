package secret

import (
	"encoding/json"
	"reflect"
	"slices"

	"stompsh/frames"
	"stompsh/gateway/broker"
)

// Without returns a copy of a value, such as an event or a table of headers, without its secrets at any depth.
// Each exported string and body passes through Text, and each header and field through named.
// It reads every field, so that a new kind of output is covered without being named. The value must have no cycle.
func Without[T any](m *Masker, value T) T {
	m.maskInPlace(reflect.ValueOf(&value).Elem())
	return value
}

// IsPlain reports whether Without is sure to change nothing in a value. It copies nothing, and so is much quicker.
// It looks only at strings, and into structs and slices. A value that holds more than those is not plain.
func (m *Masker) IsPlain(value any) bool { return m.isPlain(reflect.ValueOf(value)) }

func (m *Masker) isPlain(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.String:
		return !m.mayHoldSecret(v.String())
	case reflect.Struct:
		if v.Type() == reflect.TypeFor[frames.Header]() || v.Type() == reflect.TypeFor[broker.Field]() {
			return false // Its name may make it a secret.
		}
		for i := range v.NumField() {
			if !m.isPlain(v.Field(i)) {
				return false
			}
		}
	case reflect.Slice:
		if v.Type().Elem().Kind() == reflect.Uint8 {
			return v.Len() == 0
		}
		for i := range v.Len() {
			if !m.isPlain(v.Index(i)) {
				return false
			}
		}
	case reflect.Interface, reflect.Pointer, reflect.Map:
		return v.IsNil()
	default:
	}
	return true
}

// maskInPlace changes v, but first copies whatever v only refers to.
func (m *Masker) maskInPlace(v reflect.Value) {
	switch v.Kind() {
	case reflect.String:
		v.SetString(m.Text(v.String()))
	case reflect.Struct:
		m.maskStruct(v)
	case reflect.Slice:
		m.maskSlice(v)
	case reflect.Interface:
		if !v.IsNil() {
			v.Set(m.maskedCopy(v.Elem()))
		}
	case reflect.Pointer:
		if !v.IsNil() {
			v.Set(m.maskedCopy(v.Elem()).Addr())
		}
	case reflect.Map:
		if !v.IsNil() {
			fresh := reflect.MakeMapWithSize(v.Type(), v.Len())
			for key, item := range v.Seq2() {
				fresh.SetMapIndex(key, m.maskedCopy(item))
			}
			v.Set(fresh)
		}
	default:
	}
}

func (m *Masker) maskedCopy(v reflect.Value) reflect.Value {
	fresh := reflect.New(v.Type()).Elem()
	fresh.Set(v)
	m.maskInPlace(fresh)
	return fresh
}

func (m *Masker) maskStruct(v reflect.Value) {
	if v.CanInterface() {
		switch pair := v.Addr().Interface().(type) {
		case *frames.Header:
			pair.Value = m.named(pair.Name, pair.Value)
			return
		case *broker.Field:
			if isSecretField(*pair) {
				pair.Value = broker.String(Mask)
				return
			}
		}
	}
	for i := range v.NumField() {
		field := v.Field(i)
		if field.CanSet() || field.Kind() == reflect.Struct && v.Type().Field(i).Anonymous {
			m.maskInPlace(field)
		}
	}
}

func (m *Masker) maskSlice(v reflect.Value) {
	switch {
	case v.Len() == 0, v.Type() == reflect.TypeFor[json.RawMessage]():
		// JSON is masked before it is encoded, since a mask could break it.
	case v.Type().Elem().Kind() == reflect.Uint8:
		v.SetBytes([]byte(m.Text(string(v.Bytes()))))
	default:
		fresh := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(fresh, v)
		for i := range fresh.Len() {
			m.maskInPlace(fresh.Index(i))
		}
		v.Set(fresh)
	}
}

// isSecretField is false of a switch, such as AMQP's capability authentication_failure_close.
func isSecretField(f broker.Field) bool {
	_, isSwitch := f.Value.(broker.Bool)
	return !isSwitch && IsName(f.Name)
}

// WithoutNamed returns a copy of a table in which only the fields with a secret's name are masked, at any depth.
func WithoutNamed(t broker.Table) broker.Table {
	masked, _ := withoutNamed(t).(broker.Table)
	return masked
}

func withoutNamed(value broker.Value) broker.Value {
	switch value := value.(type) {
	case broker.Table:
		value = slices.Clone(value)
		for i, field := range value {
			if isSecretField(field) {
				value[i].Value = broker.String(Mask)
			} else {
				value[i].Value = withoutNamed(field.Value)
			}
		}
		return value
	case broker.Array:
		value = slices.Clone(value)
		for i, item := range value {
			value[i] = withoutNamed(item)
		}
		return value
	}
	return value
}
