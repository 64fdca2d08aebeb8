// Package fabric reads what users write: addresses, lists of providers, and the settings in the
// environment. It also has the rules by which a hint is granted or refused. It knows nothing of the host's network.
package fabric
