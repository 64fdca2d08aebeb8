package weft

import "github.com/weft-fabric/weft/internal/fabric"

// A Setting is an environment variable that Weft reads. Settings only supply
// defaults: what a program asks for wins.
type Setting struct {
	Name    string `json:"name"`
	Meaning string `json:"meaning"`
	Default string `json:"default"` // what holds while it is unset
	Value   string `json:"value"`   // its current value, empty if unset
}

// Settings returns every environment variable that this package reads, with its
// current value, valid or not.
func Settings() (list []Setting) {
	for _, s := range fabric.Settings {
		list = append(list, Setting{s.Name, s.Meaning, s.Default, s.Value()})
	}
	return list
}
