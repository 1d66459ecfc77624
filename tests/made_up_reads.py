"""Writing made-up reads and genomes in each format, independently of the readers."""

import gzip
import struct
import zlib

import numpy as np

RECORD = np.dtype(
    [
        *[("size", "<i4"), ("contig", "<i4"), ("pos", "<i4"), ("name_size", "u1"), ("mapq", "u1")],
        *[
            ("bin", "<u2"),
            ("ops", "<u2"),
            ("flag", "<u2"),
            ("bases", "<i4"),
            ("mate_contig", "<i4"),
        ],
        *[("mate_pos", "<i4"), ("tlen", "<i4"), ("name", "S8"), ("cigar", "<u4")],
        *[("sequence", "S15"), ("quality", "S30")],
    ]
)
READ = 30  # bases


def block(data):
    packer = zlib.compressobj(1, wbits=-15) if data else zlib.compressobj(wbits=-15)
    packed = packer.compress(data) + packer.flush()
    head = bytes.fromhex("1f8b08040000000000ff060042430200") + struct.pack("<H", len(packed) + 25)
    return head + packed + struct.pack("<II", zlib.crc32(data), len(data))


def blocks(data):
    size = 700 * RECORD.itemsize
    return b"".join(block(data[at : at + size]) for at in range(0, len(data), size))


def bam_header(lengths):
    text = "".join(f"@SQ\tSN:{name}\tLN:{size}\n" for name, size in lengths.items()).encode()
    contigs = (
        struct.pack("<i", len(name) + 1) + name.encode() + b"\0" + struct.pack("<i", size)
        for name, size in lengths.items()
    )
    start = b"BAM\1" + struct.pack("<i", len(text)) + text + struct.pack("<i", len(lengths))
    return blocks(start + b"".join(contigs))


def records(contig, start, end, mapq=60, flag=0, paired=True):
    """Both reads of each fragment; or one, which `flag` may put on the reverse strand."""
    reads = np.zeros((2, len(start)), RECORD)
    reads["size"], reads["name_size"], reads["ops"] = RECORD.itemsize - 4, 8, 1
    reads["name"] = np.char.zfill(np.arange(len(start)).astype("S7"), 7)
    reads["bases"], reads["cigar"], reads["sequence"] = READ, READ << 4, b"\x11" * 15
    reads["contig"], reads["mapq"], reads["pos"] = contig, mapq, [start, end - READ]
    if not paired:
        reads["flag"], reads["mate_contig"], reads["mate_pos"] = flag, -1, -1
        return np.where(np.asarray(flag) & 16, reads[1], reads[0])
    reads["flag"] = np.array([[99], [147]]) ^ flag
    reads["mate_contig"], reads["mate_pos"] = contig, [end - READ, start]
    reads["tlen"] = [end - start, start - end]
    return reads.T.ravel()


def write_bam(path, lengths, reads):
    path.write_bytes(bam_header(lengths) + blocks(reads.tobytes()) + block(b""))
    return path


def write_fasta(path, sequences):
    lines = (
        f">{name} made up\n"
        + "".join(f"{bases[at : at + 70]}\n" for at in range(0, len(bases), 70))
        for name, bases in sequences.items()
    )
    data = "".join(lines).encode()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def write_two_bit(path, sequences):
    index, bodies = b"", b""
    offset = 16 + sum(len(name) + 5 for name in sequences)
    for name, bases in sequences.items():
        index += bytes([len(name)]) + name.encode() + struct.pack("<I", offset + len(bodies))
        unknown = [at for at, base in enumerate(bases) if base == "N"]
        numbers = [len(bases), len(unknown), *unknown, *[1] * len(unknown), 1, 5, 9, 0]
        codes = [max("TCAG".find(base), 0) for base in bases.upper() + "T" * (-len(bases) % 4)]
        packed = np.reshape(codes, (-1, 4)) @ [64, 16, 4, 1]
        bodies += struct.pack(f"<{len(numbers)}I", *numbers) + packed.astype("u1").tobytes()
    path.write_bytes(struct.pack("<4I", 0x1A412743, 0, len(sequences), 0) + index + bodies)
    return path
