"""The files of Bellhop, the ray tracer of the Acoustics Toolbox."""
