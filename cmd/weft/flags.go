package main

import (
	"encoding"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// A value is a flag that is parsed as soon as it is given.
type value struct {
	text  string // as it was typed
	parse func(string) error
}

func (v *value) String() string { return v.text }
func (*value) Type() string     { return "string" }

// Set takes no text as no flag, unless there is a default.
func (v *value) Set(text string) error {
	if text == "" && v.text == "" {
		return nil
	}
	v.text = text
	return v.parse(text)
}

// or gives v a default.
func (v *value) or(text string) *value {
	_ = v.Set(text) // it is a constant
	return v
}

// parsed returns a flag that sets a variable.
func parsed[T any](variable *T, parse func(string) (T, error)) *value {
	return &value{parse: func(text string) (err error) {
		*variable, err = parse(text)
		return err
	}}
}

// limited is parsed for a count or sizes.
func limited[T int | []int](variable *T, parse func(string, int) (T, error), limit int) *value {
	return parsed(variable, func(text string) (T, error) { return parse(text, limit) })
}

// named returns a flag that sets one of the library's enumerations or sets.
func named(variable encoding.TextUnmarshaler) *value {
	return &value{parse: func(text string) error { return causeOf(variable.UnmarshalText([]byte(text))) }}
}

func parsePort(text string) (uint16, error) {
	port, err := strconv.ParseUint(strings.TrimSpace(text), 10, 16)
	if err != nil {
		return 0, fmt.Errorf("%q is not a number from 0 to 65535", text)
	}
	return uint16(port), nil
}

// blame puts a flag's name before err, which may be nil.
func blame(flag string, err error) error {
	if err != nil {
		return fmt.Errorf("--%s: %w", flag, err)
	}
	return nil
}

// rewordFlagError leaves out the text of a bad value, which its error has already.
func rewordFlagError(_ *cobra.Command, err error) error {
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		return blame(bad.GetFlag().Name, bad.Unwrap())
	}
	return err
}
