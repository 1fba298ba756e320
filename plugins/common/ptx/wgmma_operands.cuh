/* The operand lists of wgmma for each width N, which inline assembly can only take spelled out. */
#pragma once

/* clang-format off */
/* Calls QUAD with the numbers of each four of the N / 2 accumulators, and BETWEEN between the calls. */
#define WGMMA_ACC_8(QUAD, BETWEEN) QUAD(0, 1, 2, 3)
#define WGMMA_ACC_16(Q, B) WGMMA_ACC_8(Q, B) B() Q(4, 5, 6, 7)
#define WGMMA_ACC_24(Q, B) WGMMA_ACC_16(Q, B) B() Q(8, 9, 10, 11)
#define WGMMA_ACC_32(Q, B) WGMMA_ACC_24(Q, B) B() Q(12, 13, 14, 15)
#define WGMMA_ACC_40(Q, B) WGMMA_ACC_32(Q, B) B() Q(16, 17, 18, 19)
#define WGMMA_ACC_48(Q, B) WGMMA_ACC_40(Q, B) B() Q(20, 21, 22, 23)
#define WGMMA_ACC_56(Q, B) WGMMA_ACC_48(Q, B) B() Q(24, 25, 26, 27)
#define WGMMA_ACC_64(Q, B) WGMMA_ACC_56(Q, B) B() Q(28, 29, 30, 31)
#define WGMMA_ACC_72(Q, B) WGMMA_ACC_64(Q, B) B() Q(32, 33, 34, 35)
#define WGMMA_ACC_80(Q, B) WGMMA_ACC_72(Q, B) B() Q(36, 37, 38, 39)
#define WGMMA_ACC_88(Q, B) WGMMA_ACC_80(Q, B) B() Q(40, 41, 42, 43)
#define WGMMA_ACC_96(Q, B) WGMMA_ACC_88(Q, B) B() Q(44, 45, 46, 47)
#define WGMMA_ACC_104(Q, B) WGMMA_ACC_96(Q, B) B() Q(48, 49, 50, 51)
#define WGMMA_ACC_112(Q, B) WGMMA_ACC_104(Q, B) B() Q(52, 53, 54, 55)
#define WGMMA_ACC_120(Q, B) WGMMA_ACC_112(Q, B) B() Q(56, 57, 58, 59)
#define WGMMA_ACC_128(Q, B) WGMMA_ACC_120(Q, B) B() Q(60, 61, 62, 63)
#define WGMMA_ACC_136(Q, B) WGMMA_ACC_128(Q, B) B() Q(64, 65, 66, 67)
#define WGMMA_ACC_144(Q, B) WGMMA_ACC_136(Q, B) B() Q(68, 69, 70, 71)
#define WGMMA_ACC_152(Q, B) WGMMA_ACC_144(Q, B) B() Q(72, 73, 74, 75)
#define WGMMA_ACC_160(Q, B) WGMMA_ACC_152(Q, B) B() Q(76, 77, 78, 79)
#define WGMMA_ACC_168(Q, B) WGMMA_ACC_160(Q, B) B() Q(80, 81, 82, 83)
#define WGMMA_ACC_176(Q, B) WGMMA_ACC_168(Q, B) B() Q(84, 85, 86, 87)
#define WGMMA_ACC_184(Q, B) WGMMA_ACC_176(Q, B) B() Q(88, 89, 90, 91)
#define WGMMA_ACC_192(Q, B) WGMMA_ACC_184(Q, B) B() Q(92, 93, 94, 95)
#define WGMMA_ACC_200(Q, B) WGMMA_ACC_192(Q, B) B() Q(96, 97, 98, 99)
#define WGMMA_ACC_208(Q, B) WGMMA_ACC_200(Q, B) B() Q(100, 101, 102, 103)
#define WGMMA_ACC_216(Q, B) WGMMA_ACC_208(Q, B) B() Q(104, 105, 106, 107)
#define WGMMA_ACC_224(Q, B) WGMMA_ACC_216(Q, B) B() Q(108, 109, 110, 111)
#define WGMMA_ACC_232(Q, B) WGMMA_ACC_224(Q, B) B() Q(112, 113, 114, 115)
#define WGMMA_ACC_240(Q, B) WGMMA_ACC_232(Q, B) B() Q(116, 117, 118, 119)
#define WGMMA_ACC_248(Q, B) WGMMA_ACC_240(Q, B) B() Q(120, 121, 122, 123)
#define WGMMA_ACC_256(Q, B) WGMMA_ACC_248(Q, B) B() Q(124, 125, 126, 127)

#define WGMMA_QUAD_NAMES(a, b, c, d) "%" #a ", %" #b ", %" #c ", %" #d
#define WGMMA_QUAD_OPERANDS(a, b, c, d) "+r"(acc[a]), "+r"(acc[b]), "+r"(acc[c]), "+r"(acc[d])
#define WGMMA_QUOTED_COMMA() ", "
#define WGMMA_COMMA() ,
#define WGMMA_NAMES(n) "{" WGMMA_ACC_##n(WGMMA_QUAD_NAMES, WGMMA_QUOTED_COMMA) "}"
#define WGMMA_OPERANDS(n) WGMMA_ACC_##n(WGMMA_QUAD_OPERANDS, WGMMA_COMMA)

/* Each width, and the numbers of the six operands that follow its accumulators. */
#define WGMMA_WIDTHS(CASE) \
    CASE(8, 4, 5, 6, 7, 8, 9) CASE(16, 8, 9, 10, 11, 12, 13) \
    CASE(24, 12, 13, 14, 15, 16, 17) CASE(32, 16, 17, 18, 19, 20, 21) \
    CASE(40, 20, 21, 22, 23, 24, 25) CASE(48, 24, 25, 26, 27, 28, 29) \
    CASE(56, 28, 29, 30, 31, 32, 33) CASE(64, 32, 33, 34, 35, 36, 37) \
    CASE(72, 36, 37, 38, 39, 40, 41) CASE(80, 40, 41, 42, 43, 44, 45) \
    CASE(88, 44, 45, 46, 47, 48, 49) CASE(96, 48, 49, 50, 51, 52, 53) \
    CASE(104, 52, 53, 54, 55, 56, 57) CASE(112, 56, 57, 58, 59, 60, 61) \
    CASE(120, 60, 61, 62, 63, 64, 65) CASE(128, 64, 65, 66, 67, 68, 69) \
    CASE(136, 68, 69, 70, 71, 72, 73) CASE(144, 72, 73, 74, 75, 76, 77) \
    CASE(152, 76, 77, 78, 79, 80, 81) CASE(160, 80, 81, 82, 83, 84, 85) \
    CASE(168, 84, 85, 86, 87, 88, 89) CASE(176, 88, 89, 90, 91, 92, 93) \
    CASE(184, 92, 93, 94, 95, 96, 97) CASE(192, 96, 97, 98, 99, 100, 101) \
    CASE(200, 100, 101, 102, 103, 104, 105) CASE(208, 104, 105, 106, 107, 108, 109) \
    CASE(216, 108, 109, 110, 111, 112, 113) CASE(224, 112, 113, 114, 115, 116, 117) \
    CASE(232, 116, 117, 118, 119, 120, 121) CASE(240, 120, 121, 122, 123, 124, 125) \
    CASE(248, 124, 125, 126, 127, 128, 129) CASE(256, 128, 129, 130, 131, 132, 133)
/* clang-format on */
