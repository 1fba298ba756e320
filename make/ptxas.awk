# Reads nvcc's log, and passes its warnings on. ptxas only mentions in passing the two things that ruin a tuned kernel:
# spilled registers, and wgmma instructions that it had to serialise (notes C75xx). With tuned=yes they are errors.
/Function properties for/ { kernel = $NF }
tuned == "yes" && /[1-9][0-9]* bytes spill/ { print source ": error: " kernel " spills registers:" $0; failed = 1; next }
tuned == "yes" && /\(C75/ { print source ": error: " $0; failed = 1; next }
!/^ptxas info|bytes stack frame/ { print }
END { exit failed }
